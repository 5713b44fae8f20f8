// Keeps an element of the local site up to date with the fragment that its data-live names.

async function renew(box, last) {
  let text = last;
  try {
    const answer = document.hidden ? null : await fetch(box.dataset.live);
    if (answer?.ok) text = await answer.text();
    if (text !== last) box.innerHTML = text; // made by our own templates
  } catch {
    // The site has stopped, and may be started again.
  }
  setTimeout(renew, 2000, box, text);
}

for (const box of document.querySelectorAll("[data-live]")) setTimeout(renew, 1000, box);

// Keeps an element of the local site up to date with the fragment that its data-live names.
// The alert before it is shown, and whatever has the class "now" is hidden, while the site does not answer.

const PATIENCE = 15_000; // milliseconds

// The link that has the focus is left in its place, so that the keyboard and a screen reader keep theirs.
function patch(parent, fresh) {
  const kept = [...parent.children].find((child) => child.contains(document.activeElement));
  const twin = kept && [...fresh.children].find((child) => child.cloneNode().isEqualNode(kept.cloneNode()));
  if (!twin) return parent.replaceChildren(...fresh.childNodes);
  const nodes = [...fresh.childNodes];
  for (const child of [...parent.childNodes]) if (child !== kept) child.remove();
  kept.before(...nodes.slice(0, nodes.indexOf(twin)));
  kept.after(...nodes.slice(nodes.indexOf(twin) + 1));
  patch(kept, twin);
}

async function renew(box, last) {
  let text = last;
  if (!document.hidden) {
    const asked = fetch(box.dataset.live, { signal: AbortSignal.timeout(PATIENCE) });
    text = await asked.then((answer) => (answer.ok ? answer.text() : null)).catch(() => null);
    box.previousElementSibling.hidden = text !== null;
    box.classList.toggle("stale", text === null);
    if (text !== null && text !== last) patch(box, element("div", { innerHTML: text })); // made by our own templates
  }
  setTimeout(renew, 2000, box, text);
}

for (const box of document.querySelectorAll("[data-live]")) setTimeout(renew, 1000, box);

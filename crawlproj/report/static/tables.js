// Sorts a table by the heading that is clicked, folds a long one to its first ten rows, and names the columns out of sight.

const collator = new Intl.Collator("en", { numeric: true });

function sortBy(heading) {
  const table = heading.closest("table");
  const numeric = heading.classList.contains("number");
  const falling = heading.ariaSort ? heading.ariaSort === "ascending" : numeric && !heading.classList.contains("place");
  const cell = (row) => row.cells[heading.cellIndex];
  const compare = (a, b) => (numeric ? a.dataset.value - b.dataset.value : collator.compare(a.textContent, b.textContent));
  const rows = [...table.tBodies[0].rows].sort((a, b) => (falling ? -1 : 1) * compare(cell(a), cell(b)));
  table.tBodies[0].append(...rows);
  for (const other of heading.parentNode.cells) other.ariaSort = null;
  heading.ariaSort = falling ? "descending" : "ascending";
}

function addCue(box) {
  const cue = element("button", { className: "cue", hidden: true });
  const beyond = () => [...box.querySelectorAll("th")].filter((heading) => heading.getBoundingClientRect().right > box.getBoundingClientRect().right + 8);
  const renew = () => {
    const names = beyond().map((heading) => heading.textContent);
    cue.hidden = box.scrollWidth <= box.clientWidth + 8;
    cue.textContent = names.length ? `More columns: ${names.join(", ")} →` : "← First columns";
  };
  cue.onclick = () => box.scrollBy((beyond()[0]?.getBoundingClientRect().left ?? -box.scrollWidth) - box.getBoundingClientRect().left || box.clientWidth, 0);
  box.onscroll = renew;
  const observer = new ResizeObserver(() => requestAnimationFrame(renew));
  for (const watched of [box, box.firstElementChild]) observer.observe(watched);
  box.before(cue);
}

function addFold(box, rows) {
  const button = element("button", { className: "more" });
  const toggle = () => {
    const folded = box.classList.toggle("folded");
    Object.assign(button, { textContent: `Show ${folded ? rows : 10} rows`, ariaExpanded: !folded });
  };
  // Unfolding leaves the table where it is on the screen, and folding the button.
  button.onclick = () => {
    const fixed = box.classList.contains("folded") ? box : button;
    const { top } = fixed.getBoundingClientRect();
    toggle();
    scrollBy(0, fixed.getBoundingClientRect().top - top);
  };
  box.after(button);
  toggle();
}

for (const box of document.querySelectorAll(".table")) {
  for (const heading of box.querySelectorAll("th")) {
    heading.replaceChildren(element("button", { onclick: () => sortBy(heading) }, heading.textContent));
  }
  const rows = box.querySelector("tbody").rows.length;
  if (rows > 12 && !box.closest("details, .site")) addFold(box, rows);
  if (!box.closest("[data-live]")) addCue(box);
}

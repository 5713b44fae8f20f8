// Sorts a table by the heading that is clicked, and folds a long one to its first ten rows.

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

for (const box of document.querySelectorAll(".table")) {
  for (const heading of box.querySelectorAll("th")) {
    heading.replaceChildren(element("button", { onclick: () => sortBy(heading) }, heading.textContent));
  }
  const rows = box.querySelector("tbody").rows.length;
  if (rows > 12 && !box.closest("details, .site")) {
    const button = element("button", { className: "more" });
    button.onclick = () => (button.textContent = box.classList.toggle("folded") ? `Show ${rows} rows` : "Show 10 rows");
    box.after(button);
    button.onclick();
  }
}

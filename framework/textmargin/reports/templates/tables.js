const names = new Intl.Collator(undefined, { numeric: true });

function valueOf(cell) {
  return parseFloat((cell.dataset.value ?? cell.textContent).replaceAll(",", ""));
}

function sortBy(heading) {
  const table = heading.closest("table");
  const numeric = heading.classList.contains("number");
  const before = heading.getAttribute("aria-sort");
  const descending = before ? before === "ascending" : numeric;
  const sign = descending ? -1 : 1;
  const rows = [...table.tBodies[0].rows].map((row) => {
    const cell = row.cells[heading.cellIndex];
    return { row, key: numeric ? valueOf(cell) : cell.textContent };
  });
  // A missing figure goes last in either direction.
  const byNumber = (a, b) => isNaN(a.key) - isNaN(b.key) || sign * (a.key - b.key) || 0;
  rows.sort(numeric ? byNumber : (a, b) => sign * names.compare(a.key, b.key));
  for (const { row } of rows) table.tBodies[0].append(row);
  for (const other of heading.parentElement.cells) other.removeAttribute("aria-sort");
  heading.setAttribute("aria-sort", descending ? "descending" : "ascending");
  table.parentElement.scrollTop = 0;
}

function filterCategories(filter) {
  const wanted = filter.querySelector("input").value.toLowerCase();
  const rows = [...filter.nextElementSibling.querySelector("table").tBodies[0].rows];
  for (const row of rows) row.hidden = !row.cells[0].textContent.toLowerCase().includes(wanted);
  const shown = rows.filter((row) => !row.hidden).length;
  filter.querySelector("output").textContent =
    `${wanted ? `${shown} of ` : ""}${rows.length} categories. Click a heading to sort.`;
}

for (const button of document.querySelectorAll(".sortable th button")) {
  button.addEventListener("click", () => sortBy(button.parentElement));
}
for (const filter of document.querySelectorAll(".filter")) {
  filter.querySelector("input").addEventListener("input", () => filterCategories(filter));
  filterCategories(filter);
}

// What every page can do: save a figure, and sort a table.
const fileName = (title) => title.toLowerCase().match(/[\p{L}\p{N}]+/gu)?.join("-") ?? "figure";

function save(download, type, content) {
  Object.assign(document.createElement("a"), { download, href: URL.createObjectURL(new Blob([content], { type })) }).click();
}

function saveFigure(svg, title) {
  save(`${fileName(title)}.svg`, "image/svg+xml", new XMLSerializer().serializeToString(svg));
}

function sortTable(heading) {
  const body = heading.closest("table").tBodies[0], sign = heading.ariaSort === "ascending" ? -1 : 1;
  const text = (row) => row.cells[heading.cellIndex].dataset.value ?? row.cells[heading.cellIndex].textContent.trim();
  const number = (row) => parseFloat(text(row).replaceAll(",", ""));
  const order = (a, b) => number(a) - number(b) || text(a).localeCompare(text(b), undefined, { numeric: true });
  body.append(...[...body.rows].sort((a, b) => !text(a) - !text(b) || sign * order(a, b)));
  for (const other of heading.parentNode.cells) other.ariaSort = null;
  heading.ariaSort = sign > 0 ? "ascending" : "descending";
}

document.addEventListener("click", ({ target }) => {
  if (target.matches("th > button.sort")) sortTable(target.parentNode);
  if (target.matches("[data-save]")) saveFigure(target.closest("figure").querySelector("svg"), target.dataset.save);
});
for (const heading of document.querySelectorAll(".sortable thead th")) {
  heading.replaceChildren(Object.assign(document.createElement("button"), { type: "button", className: "sort", textContent: heading.textContent }));
}
if (document.body.matches(".silent")) for (const button of document.querySelectorAll("button[data-play]")) button.disabled = true;

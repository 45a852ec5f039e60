// A column sorts by the first number in each cell, or else as text.
const key = (row, column) => row.cells[column].textContent.replace(/[,<>]/g, "");
const compare = (a, b) => (isNaN(parseFloat(a) - parseFloat(b)) ? a.localeCompare(b) : parseFloat(a) - parseFloat(b));

// The headings are not real buttons, which Chromium leaves blank where it repeats them on a printed page.
for (const button of document.querySelectorAll("th [role=button]")) {
  button.addEventListener("keydown", (event) => event.key === "Enter" && button.click());
  button.addEventListener("click", () => {
    const header = button.parentElement;
    const column = header.cellIndex;
    const sign = header.ariaSort === "descending" ? 1 : -1;
    const body = header.closest("table").tBodies[0];
    body.append(...[...body.rows].sort((a, b) => sign * compare(key(a, column), key(b, column))));
    for (const other of header.parentElement.cells) other.ariaSort = null;
    header.ariaSort = sign > 0 ? "ascending" : "descending";
  });
}

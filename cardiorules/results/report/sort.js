for (const button of document.querySelectorAll("#rules th button")) {
  button.addEventListener("click", () => {
    const header = button.parentElement;
    const sign = header.ariaSort === "descending" ? 1 : -1;
    const body = document.querySelector("#rules tbody");
    const key = (row) => row.cells[header.cellIndex].dataset.key;
    const compare = (a, b) => (isNaN(a) || isNaN(b) ? a.localeCompare(b) : (+a > +b) - (+a < +b));
    body.append(...[...body.rows].sort((a, b) => sign * compare(key(a), key(b))));
    for (const other of header.parentElement.cells) other.ariaSort = null;
    header.ariaSort = sign > 0 ? "ascending" : "descending";
  });
}

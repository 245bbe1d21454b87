(() => {
  // A notebook runs this once for each result that it shows.
  if (window.rsqlListening) return;
  window.rsqlListening = true;
  const collator = new Intl.Collator(undefined, { numeric: true });

  function sort(header) {
    const body = header.closest("table").tBodies[0];
    const at = header.cellIndex;
    const numeric = "key" in body.rows[0].cells[at].dataset;
    const before = header.getAttribute("aria-sort");
    const descending = before ? before === "ascending" : numeric;
    const compare = (a, b) =>
      numeric ? a.dataset.key - b.dataset.key : collator.compare(a.textContent, b.textContent);
    for (const other of header.parentNode.cells) other.removeAttribute("aria-sort");
    header.setAttribute("aria-sort", descending ? "descending" : "ascending");
    body.append(...[...body.rows].sort((a, b) => (descending ? -1 : 1) * compare(a.cells[at], b.cells[at])));
  }

  async function copy(button) {
    const code = button.nextElementSibling;
    const exact = button.dataset.exact;
    try {
      await navigator.clipboard.writeText(exact ? JSON.parse(exact) : code.textContent);
      button.textContent = "Copied";
    } catch {
      // Previews and plain HTTP have no clipboard.
      getSelection().selectAllChildren(code);
      button.textContent = "Selected: press Ctrl+C";
    }
    setTimeout(() => (button.textContent = "Copy"), 2500);
  }

  document.addEventListener("click", ({ target }) => {
    if (target.matches(".rsql [data-sort]")) sort(target.parentNode);
    if (target.matches(".rsql [data-copy]")) copy(target);
  });
})();

// The page's entry point and shared controls.

/**
 * @typedef {object} State
 * @property {ResultData} data
 * @property {ColumnKind[]} kinds
 * @property {ViewName} view
 * @property {{columnIndex: number, direction: 1 | -1} | null} sort
 * @property {Row[]} sortedRows
 * @property {number} pageIndex
 * @property {number} xIndex
 * @property {number} seriesIndex the column that names each row's series, or -1
 * @property {Set<string>} hiddenSeries
 */

function main() {
  const root = /** @type {HTMLElement} */ (document.getElementById("root"));
  const embedded = document.getElementById("data")?.textContent;
  if (embedded) {
    root.classList.add("standalone");
    showResult(root, JSON.parse(embedded));
    return;
  }
  connectToHost((data) => showResult(root, data), (text) => root.replaceChildren(createMessage(text)));
}

/**
 * @param {HTMLElement} root
 * @param {ResultData} data
 */
function showResult(root, data) {
  const kinds = data.columns.map((_, index) => detectKind(data.rows, index));
  const xIndex = Math.max(0, data.chart === "scatter" ? kinds.findIndex((kind) => kind !== "text") : 0);
  /** @type {State} */
  const state = {
    data, kinds, view: data.chart || "table", sort: null, sortedRows: data.rows, pageIndex: 0,
    xIndex, seriesIndex: findSeriesColumn(data.rows, kinds, xIndex), hiddenSeries: new Set(),
  };
  const content = createHtml("div", { class: "content" });
  const status = createHtml("span", { id: "status", class: "status", role: "status" });
  const filter = createHtml("input", { type: "search", placeholder: "Filter rows", "aria-label": "Filter rows" });
  const viewButtons = /** @type {const} */ (["table", "bar", "line", "scatter"]).map((view) => createButton({ value: view }, () => {
    state.view = view;
    render();
  }, view[0].toUpperCase() + view.slice(1)));
  let renderedWidth = 0;

  function render() {
    const rows = filterRows(state.sortedRows, filter.value);
    const total = `${data.rows.length.toLocaleString()} ${data.rows.length === 1 ? "row" : "rows"}`;
    status.textContent = rows.length < data.rows.length ? `${rows.length.toLocaleString()} of ${total}` : total;
    for (const button of viewButtons) {
      button.ariaPressed = String(button.value === state.view);
    }
    // The content is rebuilt, so its focus and scroll position are restored by id.
    const focusedId = content.contains(document.activeElement) ? document.activeElement?.id : "";
    const scrollLeft = document.getElementById("rows")?.scrollLeft ?? 0;
    renderedWidth = content.clientWidth;
    content.replaceChildren(...(state.view === "table" ? renderTable(state, rows, render) : renderChart(state, rows, renderedWidth, render)));
    document.getElementById("rows")?.scrollTo(scrollLeft, 0);
    if (focusedId) {
      (content.querySelector(`#${focusedId}:not(:disabled)`) ? document.getElementById(focusedId) : document.getElementById("rows"))?.focus();
    }
  }

  filter.addEventListener("input", () => {
    state.pageIndex = 0;
    render();
  });
  document.title = data.title || document.title;
  root.replaceChildren(
    ...(data.title ? [createHtml("h1", {}, data.title)] : []),
    createHtml("div", { class: "toolbar" }, createHtml("div", { class: "views", role: "group", "aria-label": "View" }, ...viewButtons), filter, status),
    content,
    createHtml("ul", { class: "notes" }, ...data.notes.map((note) => createHtml("li", {}, note))));
  render();
  window.onresize = () => {
    if (state.view !== "table" && content.clientWidth !== renderedWidth) {
      render();
    }
  };
}

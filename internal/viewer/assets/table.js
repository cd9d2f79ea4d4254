// The table view.

const PAGE_ROW_COUNT = 100;
const CELL_PREVIEW_LENGTH = 160;

/**
 * @param {State} state
 * @param {Row[]} rows the rows that pass the filter, sorted
 * @param {() => void} render
 * @returns {Node[]}
 */
function renderTable(state, rows, render) {
  const start = state.pageIndex * PAGE_ROW_COUNT;
  const pageRows = rows.slice(start, start + PAGE_ROW_COUNT);
  const header = state.data.columns.map((_, index) => renderHeaderCell(state, index, render));
  const body = pageRows.map((row) => createHtml("tr", {}, ...row.map((text, index) => renderCell(text, state.kinds[index]))));
  const table = createHtml("table", {}, createHtml("thead", {}, createHtml("tr", {}, ...header)), createHtml("tbody", {}, ...body));
  /** @type {Node[]} */
  const nodes = [createHtml("div", { id: "rows", class: "scroller", role: "region", "aria-label": "Rows", tabindex: 0 }, table)];
  if (rows.length === 0) {
    nodes.push(createMessage(state.data.rows.length === 0 ? "The query returned no rows." : "No row matches the filter."));
  }
  if (rows.length > PAGE_ROW_COUNT) {
    /** @type {(label: string, step: number, isEnabled: boolean) => HTMLElement} */
    const createPageButton = (label, step, isEnabled) => {
      const button = createButton({ id: `page-${label}` }, () => {
        state.pageIndex += step;
        render();
      }, label);
      button.disabled = !isEnabled;
      return button;
    };
    const end = start + pageRows.length;
    nodes.push(createHtml("div", { class: "toolbar" },
      createPageButton("Previous", -1, start > 0),
      createPageButton("Next", 1, end < rows.length),
      createHtml("span", { class: "status" }, `Rows ${(start + 1).toLocaleString()}–${end.toLocaleString()}`)));
  }
  return nodes;
}

/**
 * A click cycles through ascending, descending and the query's own order.
 * @param {State} state
 * @param {number} columnIndex
 * @param {() => void} render
 * @returns {HTMLElement}
 */
function renderHeaderCell(state, columnIndex, render) {
  const direction = state.sort?.columnIndex === columnIndex ? state.sort.direction : 0;
  const button = createButton({ id: `sort-${columnIndex}` }, () => {
    state.sort = direction === -1 ? null : { columnIndex, direction: direction === 0 ? 1 : -1 };
    state.sortedRows = state.sort ? sortRows(state.data.rows, columnIndex, state.kinds[columnIndex], state.sort.direction) : state.data.rows;
    state.pageIndex = 0;
    render();
  }, truncateText(state.data.columns[columnIndex], 64));
  return createHtml("th", {
    scope: "col",
    class: state.kinds[columnIndex] === "number" ? "numeric" : "",
    "aria-sort": ["descending", "none", "ascending"][direction + 1],
  }, button);
}

/**
 * @param {string | null} text
 * @param {ColumnKind} kind
 * @returns {HTMLElement}
 */
function renderCell(text, kind) {
  const content = createHtml("div", text === null ? { class: "null" } : {}, truncateText(text ?? "NULL", CELL_PREVIEW_LENGTH));
  if (text !== null && text.length > CELL_PREVIEW_LENGTH) {
    content.append(createButton({}, () => {
      content.replaceChildren(text);
      content.tabIndex = -1;
      content.focus();
    }, "Show all"));
  }
  return createHtml("td", kind === "number" ? { class: "numeric" } : {}, content);
}

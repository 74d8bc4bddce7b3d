// A sortable, filterable and copyable table. Only the rows near the visible ones are elements.

import { createHTML, formatNumber, saveBlob } from "./dom.js";

/**
 * @template Row
 * @typedef {object} Column
 * @property {string} name
 * @property {(row: Row) => string | number | undefined} getValue for the filter, the copy, and by default the rest
 * @property {(row: Row) => number} [getSortKey]
 * @property {(row: Row) => Content} [render]
 * @property {number} [width] in pixels. Columns without one share the remainder.
 * @property {boolean} [isNumeric]
 * @property {boolean} [isAscending] is whether a numeric column first sorts in ascending order
 * @property {boolean} [isHidden] is true for a column that is only copied and filtered
 * @property {Content} [heading] replaces the name on the screen
 */

/** @typedef {{scrollTop: number, filter: string, sortColumn: string, isAscending: boolean}} TableState */

/** @type {Map<string, TableState>} */
const statesByKey = new Map();
/** The number of rows that are rendered beyond each end of the visible ones. */
const overscan = 15;
const collator = new Intl.Collator("en", { numeric: true });

/**
 * Returns rows in the order of column. Those without a value are last in either direction.
 * @template Row
 * @param {Row[]} rows
 * @param {Column<Row>} column
 * @param {boolean} isAscending
 */
function sortRows(rows, column, isAscending) {
  const keyed = rows.map((row) => ({ row, key: (column.getSortKey ?? column.getValue)(row) ?? "" }));
  keyed.sort(({ key: a }, { key: b }) => {
    if (a === "" || b === "") return Number(a === "") - Number(b === "");
    const order = typeof a === "number" && typeof b === "number" ? a - b : collator.compare(String(a), String(b));
    return isAscending ? order : -order;
  });
  return keyed.map(({ row }) => row);
}

/**
 * Returns value as a TSV field. Text is quoted as the commands quote it.
 * @param {string | number | undefined} value
 * @param {boolean} escapesFormulas is whether an apostrophe goes before text that a spreadsheet would evaluate
 */
function formatField(value, escapesFormulas) {
  if (typeof value !== "string") return String(value ?? "");
  const text = escapesFormulas && /^'*[=+\-@\t\r]/.test(value) ? `'${value}` : value;
  return /^"|[\t\r\n]/.test(text) ? `"${text.replaceAll('"', '""')}"` : text;
}

/** @template Row */
class Table {
  /** @type {Row[]} the rows that pass the filter, in the selected order */
  #shownRows = [];
  /** The rows [#start, #end) of #shownRows are rendered, between the two spacers. */
  #start = 0;
  #end = 0;
  #topSpacer = createHTML("tr", { "aria-hidden": "true" });
  #bottomSpacer = createHTML("tr", { "aria-hidden": "true" });
  #body = createHTML("tbody");
  #count = createHTML("output", { class: "row-count" });
  /** @type {Map<Column<Row>, HTMLElement>} */
  #headers = new Map();
  #table;
  #scroller;
  #rows;
  #columns;
  #rowHeight;
  #state;

  /**
   * @param {string} title
   * @param {Row[]} rows
   * @param {Column<Row>[]} columns
   * @param {number} rowHeight in pixels
   * @param {TableState} state
   */
  constructor(title, rows, columns, rowHeight, state) {
    this.#rows = rows;
    this.#columns = columns;
    this.#rowHeight = rowHeight;
    this.#state = state;
    for (const column of columns.filter(({ isHidden }) => !isHidden)) this.#headers.set(column, this.#createHeader(column));
    const head = createHTML("thead", {}, createHTML("tr", {}, ...this.#headers.values()));
    this.#table = createHTML("table", { "aria-label": title }, head, this.#body);
    this.#table.style.setProperty("--row-height", `${rowHeight}px`);
    this.#scroller = createHTML("div", { class: "scroller" }, this.#table);
    this.#scroller.addEventListener("scroll", () => {
      if (this.#scroller.isConnected) state.scrollTop = this.#scroller.scrollTop;
      this.#renderRows();
    });
    // The first call comes when the table is attached, before which it cannot scroll.
    new ResizeObserver(() => {
      this.#renderRows();
      this.#scroller.scrollTop = state.scrollTop;
    }).observe(this.#scroller);
    this.#applyState();
  }

  /**
   * Returns the toolbar and the table.
   * @param {string} fileName of its download
   */
  createContent(fileName) {
    const filter = createHTML("input", { type: "search", placeholder: "Filter", "aria-label": "Filter the rows" });
    filter.value = this.#state.filter;
    filter.addEventListener("input", () => this.#changeState({ filter: filter.value }));
    const copy = createHTML("button", { type: "button", class: "copy", title: "Copy these rows, for a spreadsheet" }, "Copy");
    // Browsers offer the clipboard only to localhost and HTTPS.
    copy.hidden = !isSecureContext;
    copy.addEventListener("click", async () => {
      copy.textContent = await navigator.clipboard.writeText(this.#formatTSV(true)).then(() => "Copied", () => "Not allowed");
      setTimeout(() => (copy.textContent = "Copy"), 1500);
    });
    const save = createHTML("button", { type: "button", class: "save", title: "Save these rows as TSV" }, "Save");
    save.addEventListener("click", () => saveBlob(new Blob([this.#formatTSV(false)], { type: "text/tab-separated-values" }), fileName));
    return [createHTML("div", { class: "toolbar" }, filter, this.#count, copy, save), this.#scroller];
  }

  /** @param {boolean} escapesFormulas */
  #formatTSV(escapesFormulas) {
    const lines = [
      this.#columns.map(({ name }) => name),
      ...this.#shownRows.map((row) => this.#columns.map(({ getValue }) => getValue(row))),
    ];
    return lines.map((fields) => `${fields.map((field) => formatField(field, escapesFormulas)).join("\t")}\n`).join("");
  }

  /** @param {Column<Row>} column */
  #createHeader(column) {
    const button = createHTML("button", { type: "button", title: `Sort by ${column.name}` }, ...(column.heading ?? [column.name]));
    button.addEventListener("click", () => {
      const isSorted = this.#state.sortColumn === column.name;
      const isAscending = isSorted ? !this.#state.isAscending : column.isAscending ?? !column.isNumeric;
      this.#changeState({ sortColumn: column.name, isAscending });
    });
    const header = createHTML("th", { scope: "col", "data-name": column.name, class: column.isNumeric ? "number" : "" }, button);
    if (column.width) header.style.width = `${column.width}px`;
    return header;
  }

  /** @param {Partial<TableState>} change */
  #changeState(change) {
    Object.assign(this.#state, change, { scrollTop: 0 });
    this.#scroller.scrollTop = 0;
    this.#applyState();
  }

  #applyState() {
    const { filter, sortColumn, isAscending } = this.#state;
    const searchText = filter.trim().toLowerCase();
    const containsText = (/** @type {unknown} */ value) => typeof value === "string" && value.toLowerCase().includes(searchText);
    const rows = this.#rows.filter((row) => !searchText || this.#columns.some(({ getValue }) => containsText(getValue(row))));
    const column = this.#columns.find(({ name }) => name === sortColumn);
    this.#shownRows = column ? sortRows(rows, column, isAscending) : rows;
    for (const [other, header] of this.#headers) {
      header.ariaSort = other !== column ? null : isAscending ? "ascending" : "descending";
    }
    const total = `${formatNumber(this.#rows.length)} ${this.#rows.length === 1 ? "row" : "rows"}`;
    this.#count.textContent = searchText ? `${formatNumber(rows.length)} of ${total}` : total;
    this.#table.ariaRowCount = String(rows.length + 1);
    this.#body.replaceChildren(this.#topSpacer, this.#bottomSpacer);
    this.#start = 0;
    this.#end = 0;
    this.#renderRows();
  }

  /** @param {number} index into #shownRows */
  #createRow(index) {
    const row = this.#shownRows[index];
    const cells = [...this.#headers.keys()].map(({ getValue, render, isNumeric }) => {
      const value = getValue(row) ?? "";
      const content = render?.(row) ?? [typeof value === "number" ? formatNumber(value) : value];
      const title = content.map((part) => (typeof part === "string" ? part : part.textContent)).join(" ").trim();
      return createHTML("td", { class: isNumeric ? "number" : "", title }, ...content);
    });
    return createHTML("tr", { "aria-rowindex": index + 2 }, ...cells);
  }

  /** Adds and removes rows at both ends, so that a focused row stays in the document. */
  #renderRows() {
    const rowCount = this.#shownRows.length;
    const visibleCount = Math.ceil(innerHeight / this.#rowHeight);
    const first = Math.min(Math.floor(this.#state.scrollTop / this.#rowHeight), rowCount - 1);
    const start = Math.max(0, first - overscan);
    const end = Math.min(rowCount, first + visibleCount + overscan);
    if (start >= this.#end || end <= this.#start) {
      this.#body.replaceChildren(this.#topSpacer, this.#bottomSpacer);
      this.#start = start;
      this.#end = start;
    }
    for (; this.#start < start; this.#start++) this.#topSpacer.nextSibling?.remove();
    for (; this.#end > end; this.#end--) this.#bottomSpacer.previousSibling?.remove();
    for (; this.#start > start; this.#start--) this.#topSpacer.after(this.#createRow(this.#start - 1));
    for (; this.#end < end; this.#end++) this.#bottomSpacer.before(this.#createRow(this.#end));
    this.#topSpacer.style.height = `${start * this.#rowHeight}px`;
    this.#bottomSpacer.style.height = `${(rowCount - end) * this.#rowHeight}px`;
  }
}

/**
 * @typedef {object} TableContext
 * @property {string} title
 * @property {string} stateKey identifies the scroll position, order and filter that the table resumes
 * @property {string} fileName
 */

/**
 * Returns a table of rows with its toolbar, or nothing if there are none.
 * @template Row
 * @param {TableContext} context
 * @param {List<Row>} rows
 * @param {Column<Row>[]} columns
 * @param {number} rowHeight in pixels. The default holds two lines.
 * @returns {Content}
 */
export function createTable({ title, stateKey, fileName }, rows, columns, rowHeight = 40) {
  if (!rows?.length) return [];
  const state = statesByKey.get(stateKey) ?? { scrollTop: 0, filter: "", sortColumn: "", isAscending: true };
  statesByKey.set(stateKey, state);
  return new Table(title, rows, columns, rowHeight, state).createContent(fileName);
}

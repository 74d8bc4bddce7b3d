// The tables of terms. Clicking a term highlights its genes in the drawing.

import { createParameterMenu, fetchJSON } from "./address.js";
import { createHTML, createNotes, formatNumber, getElement } from "./dom.js";
import { selectNodes } from "./drawing.js";
import { createTermLinks } from "./links.js";
import { createTable } from "./table.js";

/** @import { Column } from "./table.js" */
/** @import { TabContext } from "./panel.js" */

const banner = getElement("selection", HTMLElement);
const bannerText = getElement("selection-text", HTMLElement);
let request = new AbortController();
let selectedTermID = "";

/** @param {string} id the selected term, or "" */
function setSelectedTerm(id) {
  request.abort();
  request = new AbortController();
  selectedTermID = id;
  for (const button of document.querySelectorAll("button.term")) {
    button.ariaPressed = String(button.getAttribute("data-id") === id);
  }
}

export function clearTermSelection() {
  setSelectedTerm("");
  banner.hidden = true;
  selectNodes(undefined);
}

getElement("clear-selection", HTMLElement).addEventListener("click", clearTermSelection);

/**
 * Highlights the genes of term, or none if it is already selected.
 * @param {Page} page
 * @param {Term} term
 */
async function toggleTerm(page, term) {
  if (term.id === selectedTermID) return clearTermSelection();
  setSelectedTerm(term.id);
  const { signal } = request;
  try {
    const ids = /** @type {string[]} */ (await fetchJSON("term", new URLSearchParams({ id: term.id }), signal));
    const members = new Set(ids);
    const genes = [...(page.genes ?? []), ...(page.gene ? [page.gene] : [])];
    const memberCount = genes.filter(({ id }) => members.has(id)).length;
    bannerText.textContent = `${term.name}: ${formatNumber(memberCount)} of these ${formatNumber(genes.length)} genes`;
    selectNodes(ids);
  } catch (error) {
    if (signal.aborted) return;
    bannerText.textContent = /** @type {Error} */ (error).message;
  }
  banner.hidden = false;
}

/**
 * @template {Term} Row
 * @param {Page} page
 * @param {(row: Row) => string} getRemark
 * @returns {Column<Row>[]}
 */
function createTermColumns(page, getRemark) {
  const render = (/** @type {Row} */ row) => {
    const attributes = { type: "button", class: "link term", "data-id": row.id, "aria-pressed": String(row.id === selectedTermID) };
    const button = createHTML("button", attributes, row.name);
    button.addEventListener("click", () => toggleTerm(page, row));
    const details = [row.id === row.name ? "" : row.id, row.namespace, getRemark(row)].filter(Boolean).join(", ");
    return [button, createHTML("small", {}, details, ...createTermLinks(page, row))];
  };
  return [
    { name: "ID", isHidden: true, getValue: (row) => row.id },
    { name: "Term", getValue: (row) => row.name, render },
    { name: "Namespace", isHidden: true, getValue: (row) => row.namespace },
  ];
}

/**
 * Formats a false discovery rate, which may be too small for a number to hold.
 * @param {number} score its negative decimal logarithm
 * @param {number} digitCount significant digits
 */
function formatFDR(score, digitCount) {
  if (score < 3) return (10 ** -score).toPrecision(digitCount);
  const exponent = Math.floor(-score);
  const [mantissa, carry] = (10 ** (-score - exponent)).toExponential(digitCount - 1).split("e");
  return `${mantissa}e${exponent + Number(carry)}`;
}

/**
 * Returns the enriched or predicted terms.
 * @param {TabContext} context
 */
export function createTermTable(context) {
  const { page } = context;
  if (!page.terms) return [];
  const { namespace, namespaces, note, rows } = page.terms;
  const hasChoice = (namespaces ?? []).filter((name) => name !== "all").length > 1;
  /** @type {Column<TermRow>[]} */
  const columns = [
    ...createTermColumns(page, (/** @type {TermRow} */ row) => (row.known ? "already known" : "")),
    {
      name: "Hits",
      width: 96,
      isNumeric: true,
      getValue: (row) => row.hits,
      render: (row) => [`${formatNumber(row.hits)} of ${formatNumber(row.tested)}`],
    },
    { name: "Tested", isHidden: true, getValue: (row) => row.tested },
    { name: "Size", width: 58, isNumeric: true, getValue: (row) => row.size },
    {
      name: "FDR",
      width: 72,
      isNumeric: true,
      isAscending: true,
      getValue: (row) => formatFDR(row.score, 6),
      getSortKey: (row) => -row.score,
      render: (row) => [formatFDR(row.score, 2)],
    },
  ];
  return [
    ...(hasChoice && namespaces ? [createParameterMenu("Namespace", "namespace", namespaces, namespace)] : []),
    ...createNotes(note),
    ...createTable({ ...context, stateKey: `${context.stateKey}/${namespace}` }, rows, columns),
  ];
}

/**
 * Returns the terms that the annotation gives the page's gene.
 * @param {TabContext} context
 */
export function createKnownTermTable(context) {
  const rows = context.page.known ?? [];
  const excluded = rows.filter((row) => row.dropped === "excluded evidence");
  const codes = [...new Set(excluded.flatMap((row) => row.evidence.split(", ")))].sort().join(", ");
  const notes = [];
  if (rows.length === 0) notes.push("The annotation has no term for this gene.");
  if (excluded.length > 0) {
    notes.push(`${excluded.length === rows.length ? "All of its terms are" : "Some terms are"} excluded from tests for their ` +
      `evidence (${codes}).`, "--evidence and --exclude-evidence select the codes.");
  }
  /** @type {Column<KnownTerm>[]} */
  const columns = [
    ...createTermColumns(context.page, () => ""),
    { name: "Evidence", width: 84, isHidden: !rows.some((row) => row.evidence), getValue: (row) => row.evidence },
    { name: "Status", width: 130, getValue: (row) => row.dropped || "accepted" },
  ];
  return [...createNotes(...notes), ...createTable(context, rows, columns)];
}

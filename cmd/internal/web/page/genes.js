// The tables of genes and of clusters.

import { fetchJSON, getAddress } from "./address.js";
import { createHTML, createNotes, formatGeneName, formatNumber } from "./dom.js";
import { createGeneLinks, createViewLink } from "./links.js";
import { showPair } from "./pair.js";
import { createTable } from "./table.js";

/** @import { Column } from "./table.js" */
/** @import { TabContext } from "./panel.js" */

/**
 * Returns the column that shows a gene with its description, and the hidden ones that copy its labels.
 * @param {Page} page
 * @param {GeneRow[]} rows
 * @param {(row: any) => boolean} isGene is false for a row that has no page
 * @returns {Column<GeneRow>[]}
 */
function createGeneColumns(page, rows, isGene = () => true) {
  /** @type {Column<GeneRow>[]} */
  const labelColumns = [
    { name: "Symbol", isHidden: true, getValue: (row) => row.name },
    { name: "Description", isHidden: true, getValue: (row) => row.description },
    { name: "Phenotype", isHidden: true, getValue: (row) => row.phenotype },
  ];
  const render = (/** @type {GeneRow} */ row) => [
    ...(isGene(row) ? [createViewLink("gene", row.id, formatGeneName(row), true), ...createGeneLinks(page, row, true)] : [row.id]),
    createHTML("small", {}, ...(row.phenotype ? [createHTML("i", {}, row.phenotype), " "] : []), row.description ?? ""),
  ];
  return [{ name: "Gene", getValue: (row) => row.id, render }, ...labelColumns.filter(({ getValue }) => rows.some(getValue))];
}

/** @type {Column<GeneRow>} */
const degreeColumn = { name: "Edges", width: 62, isNumeric: true, getValue: (row) => row.degree };

/** @type {Column<GeneRow>} */
const clusterColumn = {
  name: "Cluster",
  width: 68,
  isNumeric: true,
  isAscending: true,
  getValue: (row) => row.cluster,
  render: ({ cluster }) => (cluster ? [createViewLink("cluster", cluster, cluster, false)] : []),
};

/** @param {TabContext} context */
export function createGeneTable(context) {
  const { page } = context;
  const rows = page.genes ?? [];
  /** @type {Column<GeneRow>} */
  const guideColumn = { name: "Guide", width: 110, getValue: (row) => (row.isGuide ? row.subpathway ?? "yes" : undefined) };
  if (rows.length === 0) return createNotes("None at this threshold.");
  return createTable(context, rows, [
    ...createGeneColumns(page, rows),
    ...(page.kind === "guides" ? [guideColumn, clusterColumn] : []),
    degreeColumn,
  ]);
}

/** @param {TabContext} context */
export function createNeighborTable(context) {
  const { page } = context;
  const { gene: center, genes: rows } = page;
  if (!center || !rows?.length) return createNotes("None at this threshold.");
  const renderScore = (/** @type {GeneRow} */ row) => {
    if (row.hops !== 1) return [createHTML("small", {}, "2nd shell")];
    const text = row.score === undefined ? "edge" : formatNumber(row.score);
    const button = createHTML("button", { type: "button", class: "link pair", title: "Show this edge" }, text);
    button.addEventListener("click", () => showPair(page, center.id, row.id));
    return [button];
  };
  const scoreName = page.drawing.edgeLegend.title;
  const isAscending = page.slider.label.endsWith("≤");
  return createTable(context, rows, [
    ...createGeneColumns(page, rows),
    { name: "Shell", isHidden: true, getValue: (row) => row.hops },
    { name: scoreName, width: 70, isNumeric: true, isAscending, getValue: (row) => row.score, render: renderScore },
    { name: "Value", width: 60, isNumeric: true, getValue: (row) => row.value },
    clusterColumn,
    degreeColumn,
  ]);
}

/** @param {TabContext} context */
export function createGuideTable(context) {
  const rows = context.page.guides ?? [];
  /** @type {Column<GuideRow>[]} */
  const columns = [
    ...createGeneColumns(context.page, rows, (row) => row.isGuide),
    { name: "Sub-pathway", width: 120, isHidden: !rows.some((row) => row.subpathway), getValue: (row) => row.subpathway },
    { name: "Status", width: 90, getValue: (row) => row.status },
    degreeColumn,
  ];
  return createTable(context, rows, columns);
}

/** @type {{guides: string, candidates: Candidates} | undefined} the last ranking, which no control but the list changes */
let cachedRanking;

/** @param {TabContext} context */
export async function createCandidateTable(context) {
  const guides = getAddress().get("id") ?? "";
  if (cachedRanking?.guides !== guides) {
    const candidates = await fetchJSON("candidates", new URLSearchParams({ id: guides }), context.signal);
    cachedRanking = { guides, candidates: /** @type {Candidates} */ (candidates) };
  }
  const { notes, rows } = cachedRanking.candidates;
  /** @type {Column<CandidateRow>[]} */
  const columns = [
    { name: "Rank", width: 54, isNumeric: true, isAscending: true, getValue: (row) => row.rank },
    ...createGeneColumns(context.page, rows ?? []),
    { name: "Score", width: 60, isNumeric: true, getValue: (row) => row.score },
    { name: "FDR", width: 62, isNumeric: true, isAscending: true, getValue: (row) => row.fdr },
    {
      name: "Guides",
      width: 110,
      isNumeric: true,
      getValue: (row) => row.guideCount,
      render: (row) => [formatNumber(row.guideCount), createHTML("small", {}, row.guides.replaceAll(",", ", "))],
    },
    { name: "Strongest guides", isHidden: true, getValue: (row) => row.guides },
    { name: "Sub-pathway", isHidden: true, getValue: (row) => row.subpathway },
  ];
  const [assessment, ...details] = notes?.toSorted((a, b) => Number(b.startsWith("trust")) - Number(a.startsWith("trust"))) ?? [];
  return [
    createHTML("details", {},
      createHTML("summary", {}, assessment ?? ""),
      ...createNotes(...details, "The ranking uses all edges that are served, whatever the threshold.")),
    ...createTable(context, rows, columns),
  ];
}

/** @param {ClusterRow} row */
export function formatClusterName({ id, term }) {
  if (id === "0") return "Genes in no cluster";
  return term ? `${id}: ${term}` : `Cluster ${id}`;
}

/** @param {TabContext} context */
export function createClusterTable(context) {
  const isOverview = context.page.kind === "overview";
  /** @type {Column<ClusterRow>[]} */
  const columns = [
    {
      name: "Cluster",
      getValue: (row) => row.id,
      render: (row) => [createViewLink("cluster", row.id, formatClusterName(row), isOverview)],
    },
    { name: "Term", isHidden: true, getValue: (row) => row.term },
    { name: "Genes", width: 66, isNumeric: true, getValue: (row) => row.genes },
  ];
  if (!isOverview) columns.push({ name: "Connectivity", width: 104, isNumeric: true, getValue: (row) => row.connectivity });
  return [
    ...(isOverview ? [] : createNotes(`${context.page.clusters ? "Those with" : "None has"} a connectivity of at least 0.02.`)),
    ...createTable(context, context.page.clusters, columns, 26),
  ];
}

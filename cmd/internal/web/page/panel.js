// The facts and the tabs beside the drawing. The tables link to every node, so the keyboard can reach each.

import { getAddress } from "./address.js";
import { createFactList, createHTML, createNotes, formatNumber, getElement } from "./dom.js";
import { formatFileName } from "./downloads.js";
import {
  createCandidateTable, createClusterTable, createGeneTable, createGuideTable, createNeighborTable, formatClusterName,
} from "./genes.js";
import { createHeatMap } from "./heatmap.js";
import { createGeneLinks, createViewLink } from "./links.js";
import { createProfile } from "./profile.js";
import { createKnownTermTable, createTermTable } from "./terms.js";
import { hideTooltip } from "./tooltip.js";

/** @typedef {import("./table.js").TableContext & {page: Page, signal: AbortSignal}} TabContext */
/** @typedef {{title: string, create: (context: TabContext) => Content | Promise<Content>}} Tab */

const facts = getElement("facts", HTMLElement);
const tabList = getElement("tabs", HTMLElement);
const tabPanel = getElement("tab-panel", HTMLElement);
/** @type {Map<Kind, string>} the title of the tab that the user last selected on each kind of page */
const selectedTitles = new Map();
let request = new AbortController();

/**
 * @param {Page} page
 * @returns {Tab[]}
 */
function listTabs({ kind, terms, hasMatrix }) {
  const genes = { title: "Genes", create: createGeneTable };
  const enriched = terms ? [{ title: "Enriched terms", create: createTermTable }] : [];
  const heatMap = hasMatrix ? [{ title: "Heat map", create: createHeatMap }] : [];
  switch (kind) {
    case "overview":
      return [{ title: "Clusters", create: createClusterTable }];
    case "cluster":
      return [genes, ...enriched, ...heatMap, { title: "Linked clusters", create: createClusterTable }];
    case "gene":
      return [
        { title: "Neighbours", create: createNeighborTable },
        ...(hasMatrix ? [{ title: "Expression", create: createProfile }] : []),
        ...heatMap,
        ...(terms ? [{ title: "Annotation", create: createKnownTermTable }, { title: "Predicted", create: createTermTable }] : []),
      ];
    case "guides":
      return [
        genes,
        { title: "Candidates", create: createCandidateTable },
        { title: "Guides", create: createGuideTable },
        ...enriched,
        ...heatMap,
      ];
  }
}

/**
 * @param {Page} page
 * @param {Tab} tab
 */
async function showTab(page, tab) {
  request.abort();
  request = new AbortController();
  const { signal } = request;
  hideTooltip();
  for (const button of tabList.querySelectorAll("button")) {
    const isSelected = button.textContent === tab.title;
    button.ariaSelected = String(isSelected);
    button.tabIndex = isSelected ? 0 : -1;
  }
  tabPanel.ariaLabel = tab.title;
  const stateKey = [page.kind, page.gene?.id ?? getAddress().get("id"), tab.title].join("/");
  const fileName = `${formatFileName(page)}-${tab.title.toLowerCase().replace(" ", "-")}.tsv`;
  try {
    let content = tab.create({ page, signal, title: tab.title, stateKey, fileName });
    if (content instanceof Promise) {
      tabPanel.ariaBusy = "true";
      tabPanel.replaceChildren(...createNotes("Loading…"));
      content = await content;
    }
    if (signal.aborted) return;
    tabPanel.replaceChildren(...content);
  } catch (error) {
    if (signal.aborted) return;
    const retry = createHTML("button", { type: "button" }, "Try again");
    retry.addEventListener("click", () => showTab(page, tab));
    tabPanel.replaceChildren(createHTML("p", { role: "alert" }, /** @type {Error} */ (error).message), createHTML("p", {}, retry));
  }
  tabPanel.ariaBusy = "false";
}

tabList.addEventListener("keydown", (event) => {
  const step = { ArrowLeft: -1, ArrowRight: 1 }[event.key];
  if (!step) return;
  const buttons = [...tabList.querySelectorAll("button")];
  const next = buttons.at((buttons.findIndex((button) => button === event.target) + step) % buttons.length);
  next?.focus();
  next?.click();
});

/** @param {Page} page */
function createFacts(page) {
  /** @type {{name: string, value: string | Content}[]} */
  const entries = [...(page.facts ?? [])];
  if (page.gene) {
    for (const row of page.clusters ?? []) {
      const link = createViewLink("cluster", row.id, formatClusterName(row), false);
      entries.push({ name: "cluster", value: [link, ` (${formatNumber(row.genes)} genes)`] });
    }
    const links = createGeneLinks(page, page.gene, false);
    if (links.length > 0) entries.push({ name: "links", value: links });
  }
  return entries.length > 0 ? [createFactList(entries)] : [];
}

/** @param {Page | undefined} page */
export function renderPanel(page) {
  request.abort();
  for (const element of [facts, tabList, tabPanel]) element.replaceChildren();
  if (!page) return;
  facts.append(...createFacts(page));
  const tabs = listTabs(page);
  for (const tab of tabs) {
    const button = createHTML("button", { type: "button", role: "tab", "data-title": tab.title }, tab.title);
    button.addEventListener("click", () => {
      selectedTitles.set(page.kind, tab.title);
      showTab(page, tab);
    });
    tabList.append(button);
  }
  showTab(page, tabs.find(({ title }) => title === selectedTitles.get(page.kind)) ?? tabs[0]);
}

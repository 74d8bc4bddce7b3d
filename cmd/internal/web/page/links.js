// Links to other views, and to other sites by the templates that the server was given.

import { formatLink } from "./address.js";
import { createHTML } from "./dom.js";
import { highlightNode } from "./drawing.js";

/**
 * Returns a link to a view. Pointing at it highlights the node id, if isNode is true.
 * @param {Kind} kind
 * @param {string} id
 * @param {string} text
 * @param {boolean} isNode
 */
export function createViewLink(kind, id, text, isNode) {
  const anchor = createHTML("a", { href: formatLink(kind, id) }, text);
  if (isNode) {
    for (const type of ["pointerenter", "focus"]) anchor.addEventListener(type, () => highlightNode(id));
    for (const type of ["pointerleave", "blur"]) anchor.addEventListener(type, () => highlightNode(undefined));
  }
  return anchor;
}

/**
 * Returns a link for each template of page that has only placeholders among the keys of values.
 * @param {Page} page
 * @param {Record<string, string>} values
 * @param {boolean} isCompact is whether to show an arrow in place of the name
 */
function createExternalLinks(page, values, isCompact) {
  return (page.links ?? []).flatMap(({ name, template }) => {
    const href = template.replace(/\{(\w+)\}/g, (placeholder, key) => (key in values ? encodeURIComponent(values[key]) : placeholder));
    if (href.includes("{")) return [];
    const attributes = { href, target: "_blank", rel: "noreferrer", class: "external", title: name, "aria-label": name };
    return [createHTML("a", attributes, isCompact ? "↗" : `${name} ↗`)];
  });
}

/**
 * @param {Page} page
 * @param {GeneRow} gene
 * @param {boolean} isCompact
 */
export function createGeneLinks(page, gene, isCompact) {
  return createExternalLinks(page, { gene: gene.id, symbol: gene.name?.split("; ")[0] ?? gene.id }, isCompact);
}

/**
 * @param {Page} page
 * @param {Term} term
 */
export function createTermLinks(page, term) {
  return createExternalLinks(page, { term: term.id }, true);
}

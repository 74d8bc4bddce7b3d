// The legend below the drawing.

import { createHTML, getElement, truncateText } from "./dom.js";

/**
 * Returns a legend with an entry for each of marks, or nothing if there are none.
 * @param {string} title
 * @param {List<Mark>} marks
 * @param {"disc" | "line"} shape
 */
export function createLegend(title, marks, shape) {
  if (!marks) return [];
  const entries = marks.map(({ label, color }) => {
    const swatch = createHTML("i", { class: shape });
    swatch.style.background = color;
    return createHTML("span", { title: label }, swatch, truncateText(label, 60));
  });
  return [createHTML("div", { class: "legend" }, ...(title ? [createHTML("strong", {}, title)] : []), ...entries)];
}

/** @param {Page | undefined} page */
export function renderLegend(page) {
  getElement("legend", HTMLElement).replaceChildren(...(page ? [
    ...createLegend(page.style.nodes.title, page.style.nodes.marks, "disc"),
    ...createLegend(page.style.edges.title, page.style.edges.marks, "line"),
    createHTML("span", { class: "aside" }, page.drawing.nodes ? page.drawing.sizes : "There is nothing to draw."),
  ] : []));
}

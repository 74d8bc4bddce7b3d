// The one tooltip of the page.

import { createHTML, getElement, truncateText } from "./dom.js";

const tooltip = getElement("tooltip", HTMLElement);
const gap = 14;

/**
 * Shows lines beside point, which is relative to element.
 * @param {string[]} lines
 * @param {Element} element
 * @param {Point} point
 */
export function showTooltip(lines, element, point) {
  const frame = element.getBoundingClientRect();
  tooltip.hidden = point.x < 0 || point.y < 0 || point.x > frame.width || point.y > frame.height;
  tooltip.replaceChildren(...lines.map((line) => createHTML("div", {}, truncateText(line, 200))));
  tooltip.style.left = "0";
  const x = frame.left + point.x;
  const y = frame.top + point.y;
  tooltip.style.left = `${x + gap + tooltip.offsetWidth < innerWidth ? x + gap : Math.max(0, x - gap - tooltip.offsetWidth)}px`;
  tooltip.style.top = `${y - gap > tooltip.offsetHeight ? y - gap - tooltip.offsetHeight : y + gap}px`;
}

export function hideTooltip() {
  tooltip.hidden = true;
}

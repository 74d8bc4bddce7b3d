// The heat map of a page's genes.

import { fetchJSON, formatLink, getAddress } from "./address.js";
import { fillVerticalText, inkColor, locateEvent, resetCanvas, strokeLine } from "./canvas.js";
import { createHTML, createNotes, formatNumber, truncateText } from "./dom.js";
import { highlightNode } from "./drawing.js";
import { createLegend } from "./legend.js";
import { createGroupingMenu } from "./profile.js";
import { hideTooltip, showTooltip } from "./tooltip.js";

/** The z-score at which the colours saturate. */
const maxZScore = 2;
const labelWidth = 92;
const minLabelledSize = 11;
const maxRowHeight = 18;
let labelsEveryGene = false;

/**
 * Returns the red, green and blue of zScore, from blue through white to vermilion, or grey if it is missing.
 * @param {number | null} zScore
 */
function computeColor(zScore) {
  if (zScore === null) return [170, 170, 170];
  const fraction = Math.min(1, Math.abs(zScore) / maxZScore);
  return (zScore < 0 ? [0, 90, 160] : [200, 70, 0]).map((channel) => Math.round(255 + fraction * (channel - 255)));
}

/**
 * Returns an image with one pixel for each cell.
 * @param {HeatMap} heatMap
 */
function createImage({ rows, columnNames }) {
  const image = new ImageData(columnNames.length, rows?.length ?? 1);
  rows?.forEach(({ zScores }, row) => {
    zScores.forEach((zScore, column) => image.data.set([...computeColor(zScore), 255], 4 * (row * image.width + column)));
  });
  const canvas = document.createElement("canvas");
  resetCanvas(canvas, image.width, image.height, 1).putImageData(image, 0, 0);
  return canvas;
}

/**
 * Returns each group's name and horizontal extent, for columns of columnWidth pixels.
 * @param {HeatMap} heatMap
 * @param {number} columnWidth
 */
function layOutGroups({ groupNames, columnCounts }, columnWidth) {
  let right = labelWidth;
  return groupNames.map((name, group) => {
    const left = right;
    right += columnCounts[group] * columnWidth;
    return { name: truncateText(name, 20), left, right };
  });
}

/**
 * Names the groups that have space: horizontally if all fit, and otherwise vertically.
 * @param {HTMLCanvasElement} canvas
 * @param {ReturnType<typeof layOutGroups>} groups
 * @param {number} width
 */
function paintHeader(canvas, groups, width) {
  const measurer = resetCanvas(canvas, 1, 1);
  const textWidths = groups.map(({ name }) => measurer.measureText(name).width);
  const isHorizontal = groups.every(({ left, right }, group) => textWidths[group] < right - left);
  const height = isHorizontal ? 16 : Math.max(...textWidths) + 6;
  const context = resetCanvas(canvas, width, height);
  context.fillStyle = inkColor;
  context.textAlign = isHorizontal ? "center" : "left";
  let previousX = -Infinity;
  for (const { name, left, right } of groups) {
    const x = (left + right) / 2;
    if (x - previousX < minLabelledSize) continue;
    previousX = x;
    if (isHorizontal) context.fillText(name, x, height / 2);
    else fillVerticalText(context, name, { x, y: height - 3 });
  }
}

/** @param {import("./panel.js").TabContext} tabContext */
export async function createHeatMap({ signal }) {
  const heatMap = /** @type {HeatMap} */ (await fetchJSON("heatmap", getAddress(), signal));
  const { rows, columnNames, notes } = heatMap;
  if (!rows) return createNotes(...(notes ?? ["There is no gene at this threshold."]));
  const image = createImage(heatMap);
  const header = createHTML("canvas", { class: "sticky" });
  const canvas = createHTML("canvas", { id: "heat-map", role: "img", "aria-label": `Heat map of ${rows.length} genes` });
  const scroller = createHTML("div", { class: "scroller" }, header, canvas);
  let columnWidth = 1;
  let rowHeight = 1;

  const paint = () => {
    const width = scroller.clientWidth;
    if (width <= labelWidth) return;
    columnWidth = (width - labelWidth - minLabelledSize / 2) / columnNames.length;
    const groups = layOutGroups(heatMap, columnWidth);
    paintHeader(header, groups, width);
    const fittedHeight = (scroller.clientHeight - header.offsetHeight - 1) / rows.length;
    rowHeight = Math.max(labelsEveryGene ? minLabelledSize + 1 : 1, Math.min(maxRowHeight, fittedHeight));
    const height = rowHeight * rows.length;
    const context = resetCanvas(canvas, width, height);
    context.imageSmoothingEnabled = false;
    context.drawImage(image, labelWidth, 0, columnWidth * columnNames.length, height);
    Object.assign(context, { fillStyle: inkColor, strokeStyle: inkColor, textAlign: "right" });
    for (const { left } of groups.length < columnNames.length ? groups.slice(1) : []) {
      strokeLine(context, { x: left, y: 0 }, { x: left, y: height });
    }
    for (const [row, { label }] of rowHeight >= minLabelledSize ? rows.entries() : []) {
      context.fillText(truncateText(label, 14), labelWidth - 4, (row + 0.5) * rowHeight, labelWidth - 4);
    }
  };
  new ResizeObserver(paint).observe(scroller);

  const findRow = (/** @type {MouseEvent} */ event) => rows.at(Math.floor(locateEvent(event, canvas).y / rowHeight));
  canvas.addEventListener("pointermove", (event) => {
    const point = locateEvent(event, canvas);
    const row = findRow(event);
    const column = Math.floor((point.x - labelWidth) / columnWidth);
    highlightNode(row?.id);
    if (!row) return;
    const zScore = row.zScores[column];
    const cell = zScore === undefined ? [] : [`${columnNames[column]}: ${zScore === null ? "missing" : formatNumber(zScore)}`];
    showTooltip([row.label === row.id ? row.id : `${row.label} (${row.id})`, ...cell], canvas, point);
  });
  canvas.addEventListener("pointerleave", () => {
    highlightNode(undefined);
    hideTooltip();
  });
  canvas.addEventListener("click", (event) => {
    const row = findRow(event);
    if (row) location.hash = formatLink("gene", row.id);
  });

  const checkbox = createHTML("input", { type: "checkbox" });
  checkbox.checked = labelsEveryGene;
  checkbox.addEventListener("change", () => {
    labelsEveryGene = checkbox.checked;
    paint();
  });
  const marks = [-2, -1, 0, 1, 2].map((zScore) => ({ label: String(zScore), color: `rgb(${computeColor(zScore)})` }));
  return [
    createHTML("div", { class: "toolbar" }, ...createGroupingMenu(heatMap), createHTML("label", {}, checkbox, "Name every gene")),
    ...createNotes(`Each gene's z-scores of ${heatMap.isLinear ? `log2(1 + ${heatMap.unit})` : heatMap.unit}.`, ...(notes ?? [])),
    ...createLegend("z-score", marks, "disc"),
    scroller,
  ];
}

// The card that describes one edge, with a scatter plot of its two genes.

import { fetchJSON, formatLink, getAddress } from "./address.js";
import { computeRange, computeTicks, formatTick } from "./axis.js";
import { faintColor, fillVerticalText, locateEvent, paintDisc, resetCanvas, ruleColor, strokeLine } from "./canvas.js";
import { createFactList, createHTML, createNotes, formatGeneName, formatNumber, getElement, truncateText } from "./dom.js";
import { createLegend } from "./legend.js";
import { hideTooltip, showTooltip } from "./tooltip.js";

const card = getElement("pair", HTMLElement);
const content = getElement("pair-content", HTMLElement);
const size = { width: 330, height: 280 };
const plot = { left: 52, right: size.width - 14, top: 8, bottom: size.height - 38 };
let request = new AbortController();

export function closePair() {
  request.abort();
  card.hidden = true;
}

getElement("close-pair", HTMLElement).addEventListener("click", closePair);
document.addEventListener("keydown", (event) => {
  if (event.key === "Escape") closePair();
});

/**
 * Returns an axis from the pixel start to end that spans values. That of linear values is proportional to log(1 + x).
 * @param {Numbers} values
 * @param {boolean} isLinear
 * @param {number} start
 * @param {number} end
 */
function createAxis(values, isLinear, start, end) {
  const range = computeRange(values);
  const transform = isLinear ? Math.log1p : (/** @type {number} */ value) => value;
  let ticks = computeTicks(range);
  if (isLinear && range.high > 10 * (1 + range.low)) {
    const powers = [0, ...Array.from({ length: Math.ceil(Math.log10(range.high)) + 1 }, (_, exponent) => 10 ** exponent)];
    ticks = powers.slice(powers.findLastIndex((power) => power <= range.low));
  }
  const low = transform(ticks[0]);
  const high = transform(ticks[ticks.length - 1]);
  return { ticks, project: (/** @type {number} */ value) => start + ((transform(value) - low) / (high - low)) * (end - start) };
}

/**
 * Returns a mark for each group of scatter, and the legend. The largest groups get the colours of palette but its last.
 * @param {Scatter} scatter
 * @param {string[]} palette
 */
function assignColors({ groups, groupNames }, palette) {
  const sizes = groupNames.map(() => 0);
  for (const group of groups) sizes[group]++;
  if (groupNames.length === groups.length) return { colors: groupNames.map(() => palette[0]), marks: null };
  const otherColor = palette[palette.length - 1];
  const colors = groupNames.map(() => otherColor);
  const marks = [...sizes.keys()].sort((a, b) => sizes[b] - sizes[a]).slice(0, palette.length - 1).map((group, rank) => {
    colors[group] = palette[rank];
    return { label: groupNames[group], color: palette[rank] };
  });
  return { colors, marks: marks.length < groupNames.length ? [...marks, { label: "others", color: otherColor }] : marks };
}

/**
 * @param {Scatter} scatter
 * @param {Pair["genes"]} genes
 * @param {string[]} palette
 */
function createScatterPlot(scatter, genes, palette) {
  const { values: [xValues, yValues], isLinear, unit, samples, groups, groupNames } = scatter;
  const canvas = createHTML("canvas", { id: "scatter", role: "img", "aria-label": "The two genes' expression in each sample" });
  const context = resetCanvas(canvas, size.width, size.height);
  const xAxis = createAxis(xValues, isLinear, plot.left, plot.right);
  const yAxis = createAxis(yValues, isLinear, plot.bottom, plot.top);
  Object.assign(context, { strokeStyle: ruleColor, fillStyle: faintColor, textAlign: "right" });
  for (const tick of yAxis.ticks) {
    const y = yAxis.project(tick);
    strokeLine(context, { x: plot.left, y }, { x: plot.right, y });
    context.fillText(formatTick(tick), plot.left - 5, y);
  }
  context.textAlign = "center";
  for (const tick of xAxis.ticks) {
    const x = xAxis.project(tick);
    strokeLine(context, { x, y: plot.top }, { x, y: plot.bottom });
    context.fillText(formatTick(tick), x, plot.bottom + 12);
  }
  const [xName, yName] = genes.map((gene) => truncateText(formatGeneName(gene), 40));
  context.fillText(xName, (plot.left + plot.right) / 2, size.height - 8);
  fillVerticalText(context, yName, { x: 8, y: (plot.top + plot.bottom) / 2 });

  const { colors, marks } = assignColors(scatter, palette);
  const radius = samples.length > 2000 ? 1.5 : 3;
  const points = samples.flatMap((_, sample) => {
    const xValue = xValues[sample];
    const yValue = yValues[sample];
    if (xValue === null || yValue === null) return [];
    return [{ sample, xValue, yValue, x: xAxis.project(xValue), y: yAxis.project(yValue), radius }];
  });
  Object.assign(context, { strokeStyle: "#0006", lineWidth: 0.5, globalAlpha: 0.85 });
  for (const point of points) {
    context.fillStyle = colors[groups[point.sample]];
    paintDisc(context, point);
  }
  canvas.addEventListener("pointermove", (event) => {
    const { x, y } = locateEvent(event, canvas);
    const point = points.findLast((point) => Math.hypot(point.x - x, point.y - y) <= radius + 1);
    if (!point) return hideTooltip();
    const names = new Set([samples[point.sample], groupNames[groups[point.sample]]]);
    showTooltip([...names, `${formatNumber(point.xValue)}, ${formatNumber(point.yValue)}`], canvas, point);
  });
  canvas.addEventListener("pointerleave", hideTooltip);

  const correlation = scatter.correlation === null ? "undefined" : scatter.correlation.toFixed(3);
  return [
    canvas,
    ...createLegend("", marks, "disc"),
    ...createNotes(`Unit: ${unit}. Pearson's r${isLinear ? " of log2(1 + x)" : ""} is ${correlation} ` +
      `over ${formatNumber(scatter.sampleCount)} samples.`),
  ];
}

/**
 * Opens the card for the edge between the genes id and otherID.
 * @param {Page} page
 * @param {string} id
 * @param {string} otherID
 */
export async function showPair(page, id, otherID) {
  request.abort();
  request = new AbortController();
  const { signal } = request;
  content.replaceChildren(...createNotes("Loading…"));
  card.hidden = false;
  try {
    const query = new URLSearchParams({ id, other: otherID, group: getAddress().get("group") ?? "" });
    const { genes, facts, scatter, note } = /** @type {Pair} */ (await fetchJSON("pair", query, signal));
    const [first, second] = genes.map((gene) => createHTML("a", { href: formatLink("gene", gene.id) }, formatGeneName(gene)));
    content.replaceChildren(
      createHTML("h2", {}, first, " and ", second),
      createFactList(facts),
      ...(scatter ? createScatterPlot(scatter, genes, page.style.palette) : createNotes(note)),
    );
  } catch (error) {
    if (!signal.aborted) content.replaceChildren(...createNotes(/** @type {Error} */ (error).message));
  }
}

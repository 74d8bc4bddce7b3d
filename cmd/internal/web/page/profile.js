// A gene's expression, as a table with a bar for each group of samples.

import { createParameterMenu, fetchJSON, getAddress } from "./address.js";
import { computeRange, computeTicks, formatTick } from "./axis.js";
import { createNotes, createSVG } from "./dom.js";
import { createTable } from "./table.js";

const chartWidth = 210;
const padding = 14;

/**
 * Returns a menu of the groupings of scale, or nothing if it has only one.
 * @param {Scale} scale
 */
export function createGroupingMenu({ grouping, groupings }) {
  return groupings.length > 1 ? [createParameterMenu("Group by", "group", groupings, grouping)] : [];
}

/** @param {import("./panel.js").TabContext} context */
export async function createProfile(context) {
  const profile = /** @type {Profile} */ (await fetchJSON("profile", getAddress(), context.signal));
  const { unit, isLinear, groupNames, sampleCounts, means, points } = profile;
  const isGrouped = sampleCounts.some((count) => count > 1);
  const rowHeight = isGrouped ? 32 : 20;
  const height = rowHeight - 2;
  const ticks = computeTicks(computeRange([...means, ...points.flat(), isLinear ? 0 : null]));
  const scaleX = (/** @type {number} */ value) =>
    padding + ((value - ticks[0]) / (ticks[ticks.length - 1] - ticks[0])) * (chartWidth - 2 * padding);

  const renderChart = (/** @type {number} */ group) => {
    const mean = means[group];
    const shapes = ticks.map((tick) => createSVG("path", { class: "grid", d: `M${scaleX(tick)} 0V${height}` }));
    const chart = createSVG("svg", { class: "profile", width: chartWidth, height, "aria-hidden": "true" }, ...shapes);
    if (mean === null) return [chart];
    // Zero is arbitrary on other scales, so a bar from it would mislead.
    const span = isLinear ? { x: scaleX(0), width: scaleX(mean) - scaleX(0) } : { x: scaleX(mean) - 1.5, width: 3 };
    chart.append(
      createSVG("rect", { ...span, y: 3, height: height - 6, class: isLinear && isGrouped ? "mean pale" : "mean" }),
      // The golden ratio spreads the points evenly over the height.
      ...points[group].map((value, i) => createSVG("circle", { cx: scaleX(value), cy: 5 + ((0.5 + i * 0.618) % 1) * (height - 10), r: 1.6 })),
    );
    return [chart];
  };
  const axis = createSVG("svg", { class: "profile", width: chartWidth, height: 14 },
    ...ticks.map((tick) => createSVG("text", { x: scaleX(tick), y: 11, "text-anchor": "middle" }, formatTick(tick))));

  /** @type {import("./table.js").Column<number>[]} */
  const columns = [
    { name: isGrouped ? profile.grouping : "Sample", getValue: (group) => groupNames[group] },
    { name: "Samples", width: 72, isNumeric: true, isHidden: !isGrouped, getValue: (group) => sampleCounts[group] },
    { name: isGrouped ? "Mean" : "Value", width: 70, isNumeric: true, getValue: (group) => means[group] ?? undefined },
    {
      name: "Unit",
      width: chartWidth + 10,
      isAscending: false,
      heading: [axis],
      getValue: () => unit,
      getSortKey: (group) => means[group] ?? -Infinity,
      render: renderChart,
    },
  ];
  const isSampled = points.some((values, group) => values.length > 0 && values.length < sampleCounts[group]);
  const legend = isGrouped ? ` A bar marks the mean, and each point is ${isSampled ? "one of a subset of the samples" : "a sample"}.` : "";
  return [
    ...createGroupingMenu(profile),
    ...createNotes(`Unit: ${unit}.${legend}`),
    ...createTable({ ...context, stateKey: `${context.stateKey}/${profile.grouping}` }, [...groupNames.keys()], columns, rowHeight),
  ];
}

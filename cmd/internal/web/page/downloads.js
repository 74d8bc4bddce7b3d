// The download links. The server writes all formats but PNG, which is the drawing as it is on the screen.

import { getAddress } from "./address.js";
import { faintColor, formatFont, inkColor, paintDisc, resetCanvas, strokeLine } from "./canvas.js";
import { getElement, saveBlob, truncateText } from "./dom.js";
import { camera, scene } from "./drawing.js";

const downloads = getElement("downloads", HTMLElement);
const pixelRatio = 3;
const margin = 16;
const rowHeight = 20;
/** @type {Page | undefined} */
let shownPage;

/**
 * Positions the legend entries of page in rows of at most width pixels, from y = 0.
 * @param {CanvasRenderingContext2D} context
 * @param {Page} page
 * @param {number} width
 */
function layOutLegend(context, page, width) {
  const entries = [];
  let y = 0;
  for (const key of [page.style.nodes, page.style.edges]) {
    let x = margin;
    for (const { label, color } of [{ label: key.title && `${key.title}:`, color: "" }, ...(key.marks ?? [])]) {
      const text = truncateText(label, 60);
      const entryWidth = context.measureText(text).width + (color ? 34 : 10);
      if (x + entryWidth > width - margin && x > margin) {
        x = margin;
        y += rowHeight;
      }
      entries.push({ text, color, x, y, isNode: key === page.style.nodes });
      x += entryWidth;
    }
    y += rowHeight;
  }
  return { entries, height: y };
}

/**
 * Returns the visible part of the drawing, with the title and the legend of page.
 * @param {Page} page
 */
function paintImage(page) {
  const { viewport } = camera;
  const canvas = document.createElement("canvas");
  const legend = layOutLegend(resetCanvas(canvas, 1, 1), page, viewport.width);
  const captions = [`${page.subtitle}, at ${page.slider.label} ${page.slider.value}. ${page.drawing.sizes}`, ...(page.notes ?? [])];
  const selection = getElement("selection", HTMLElement);
  if (!selection.hidden) captions.push(getElement("selection-text", HTMLElement).textContent ?? "");
  const top = margin + (1 + captions.length) * rowHeight;
  const context = resetCanvas(canvas, viewport.width, top + viewport.height + legend.height + margin, pixelRatio);
  context.fillStyle = "white";
  context.fillRect(0, 0, canvas.width, canvas.height);

  context.save();
  context.translate(0, top);
  context.rect(0, 0, viewport.width, viewport.height);
  context.clip();
  Array.from(scene?.paintSteps(context, viewport) ?? []);
  context.restore();

  context.fillStyle = faintColor;
  captions.forEach((caption, i) => context.fillText(caption, margin, margin + (i + 1.5) * rowHeight, viewport.width - 2 * margin));
  for (const { text, color, x, y: offset, isNode } of legend.entries) {
    const y = top + viewport.height + offset + rowHeight / 2;
    Object.assign(context, { fillStyle: color, strokeStyle: isNode ? "#0009" : color, lineWidth: isNode ? 0.7 : 3 });
    if (color && isNode) paintDisc(context, { x: x + 10, y, radius: 5 });
    else if (color) strokeLine(context, { x, y }, { x: x + 16, y });
    context.fillStyle = inkColor;
    context.fillText(text, color ? x + 20 : x, y);
  }
  context.font = formatFont(16, true);
  context.fillText(page.title, margin, margin + rowHeight / 2, viewport.width - 2 * margin);
  return canvas;
}

/**
 * Returns the name of a download of page without its suffix, as the server forms it.
 * @param {Page} page
 */
export function formatFileName(page) {
  const hasID = page.kind === "cluster" || page.kind === "gene";
  return (hasID ? `${page.kind}-${getAddress().get("id")}` : page.kind).replace(/[^A-Za-z0-9]+/g, "-").slice(0, 80);
}

function updateLinks() {
  for (const anchor of downloads.querySelectorAll("a")) {
    const query = getAddress();
    query.set("format", anchor.dataset.format ?? "");
    for (const index of anchor.dataset.format === "svg" && scene ? scene.movedNodes : []) {
      query.append("move", `${index},${scene?.nodes[index].x.toFixed(3)},${scene?.nodes[index].y.toFixed(3)}`);
    }
    anchor.href = `api/download?${query}`;
  }
}

getElement("drawing", HTMLElement).addEventListener("pointerup", updateLinks);
getElement("save-png", HTMLElement).addEventListener("click", () => {
  if (!shownPage) return;
  const name = `${formatFileName(shownPage)}.png`;
  paintImage(shownPage).toBlob((blob) => blob && saveBlob(blob, name));
});

/** @param {Page | undefined} page */
export function updateDownloads(page) {
  shownPage = page;
  downloads.hidden = !page;
  updateLinks();
}

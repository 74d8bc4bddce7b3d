// Shows the drawing that the server laid out, and responds to the pointer on it.

import { formatLink } from "./address.js";
import { Camera } from "./camera.js";
import { locateEvent, resetCanvas } from "./canvas.js";
import { getElement } from "./dom.js";
import { renderLegend } from "./legend.js";
import { closePair, showPair } from "./pair.js";
import { Renderer } from "./renderer.js";
import { Scene } from "./scene.js";
import { hideTooltip, showTooltip } from "./tooltip.js";

const element = getElement("drawing", HTMLElement);
const overlay = getElement("overlay", HTMLCanvasElement);
const hint = getElement("label-hint", HTMLElement);
const noTarget = { node: -1, edge: -1 };

/** @type {Scene | undefined} */
export let scene;
/** @type {Page | undefined} */
let shownPage;
let target = noTarget;

export const camera = new Camera(element, {
  getPoints: () => scene?.nodes ?? [],
  onChange() {
    setTarget(noTarget);
    renderer.invalidate();
  },
  onClick: openTarget,
  startDrag,
});
const renderer = new Renderer(element, () => camera.viewport, () => {
  const hasUnlabelledNode = scene?.nodes.some((node, index) => node.label && !scene?.labelBoxes.has(index));
  hint.style.visibility = hasUnlabelledNode && !scene?.selection ? "visible" : "hidden";
});

/**
 * Highlights newTarget, and shows its tooltip unless it is being dragged.
 * @param {{node: number, edge: number}} newTarget
 */
function setTarget(newTarget) {
  if (!camera.isDragging && newTarget.node === target.node && newTarget.edge === target.edge) return;
  target = newTarget;
  const isEmpty = target.node < 0 && target.edge < 0;
  overlay.hidden = isEmpty;
  element.style.cursor = isEmpty ? "" : "pointer";
  hideTooltip();
  if (!scene || isEmpty) return;
  const { viewport } = camera;
  scene.paintHighlight(resetCanvas(overlay, viewport.width, viewport.height), viewport, target);
  if (target.node >= 0 && !camera.isDragging) {
    showTooltip(scene.nodes[target.node].detail, element, scene.projectNodes(viewport)[target.node]);
  }
}

/**
 * Returns the node at point, or else the edge between genes there.
 * @param {Point} point
 */
function findTarget(point) {
  const found = scene?.findTarget(camera.viewport, point) ?? noTarget;
  return shownPage?.kind === "overview" ? { node: found.node, edge: -1 } : found;
}

/**
 * @param {Point} point
 * @param {MouseEvent} event
 */
function openTarget(point, event) {
  if (!scene || !shownPage) return;
  const { node, edge } = findTarget(point);
  if (node >= 0) {
    const link = formatLink(shownPage.kind === "overview" ? "cluster" : "gene", scene.nodes[node].id);
    if (event.ctrlKey || event.metaKey) window.open(link);
    else location.hash = link;
  } else if (edge >= 0) {
    showPair(shownPage, scene.nodes[scene.edges[edge].a].id, scene.nodes[scene.edges[edge].b].id);
  } else {
    closePair();
  }
}

/** @param {Point} start */
function startDrag(start) {
  const { node } = findTarget(start);
  const draggedScene = scene;
  if (!draggedScene || node < 0) return undefined;
  return (/** @type {Point} */ point) => {
    if (scene !== draggedScene) return;
    const { x, y, scale } = camera.viewport;
    Object.assign(scene.nodes[node], { x: (point.x - x) / scale, y: (point.y - y) / scale });
    scene.movedNodes.add(node);
    setTarget({ node, edge: -1 });
    renderer.invalidate();
  };
}

element.addEventListener("pointermove", (event) => {
  if (!camera.isDragging) setTarget(findTarget(locateEvent(event, element)));
});
element.addEventListener("pointerleave", () => setTarget(noTarget));
getElement("zoom-in", HTMLElement).addEventListener("click", camera.zoomIn);
getElement("zoom-out", HTMLElement).addEventListener("click", camera.zoomOut);
getElement("zoom-fit", HTMLElement).addEventListener("click", () => camera.fit());

/** @param {Page | undefined} page */
export function drawPage(page) {
  shownPage = page;
  scene = page && new Scene(page);
  hint.style.visibility = "hidden";
  renderLegend(page);
  renderer.setScene(scene);
  camera.fit();
}

/** @param {string | undefined} id the node to highlight, if it is drawn */
export function highlightNode(id) {
  setTarget({ node: (id === undefined ? undefined : scene?.nodeIndexes.get(id)) ?? -1, edge: -1 });
}

/**
 * Dims every node but those of ids, or none if ids is undefined.
 * @param {string[] | undefined} ids
 */
export function selectNodes(ids) {
  if (!scene) return;
  const { nodeIndexes } = scene;
  scene.selection = ids && new Set(ids.flatMap((id) => nodeIndexes.get(id) ?? []));
  renderer.invalidate();
}

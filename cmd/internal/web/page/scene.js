// The geometry and the painting of one drawing. Nodes and text keep a readable size at any zoom.

import { inkColor, paintDisc, strokeLine } from "./canvas.js";
import { LabelPlacer, lineHeight, measureLabel } from "./labels.js";

const minRadius = 1.5;
const maxRadius = 13;
const minCenterRadius = 6;
const minEdgeWidth = 0.75;
/** The distance in pixels within which the pointer is on a node's rim, or on an edge. */
const hitTolerance = 3;
/** Above this count, edges are one device pixel wide, which rasterises many times faster. */
const maxWideEdges = 5000;
/** The number of shapes in one step of Scene.paintSteps. */
const shapesPerStep = 250;
const dimmedAlpha = 0.2;

/**
 * Returns the squared distance from point to the segment between a and b.
 * @param {Point} point
 * @param {Point} a
 * @param {Point} b
 */
function computeSquaredDistance(point, a, b) {
  const dx = b.x - a.x;
  const dy = b.y - a.y;
  const fraction = Math.max(0, Math.min(1, ((point.x - a.x) * dx + (point.y - a.y) * dy) / (dx * dx + dy * dy || 1)));
  return (a.x + fraction * dx - point.x) ** 2 + (a.y + fraction * dy - point.y) ** 2;
}

export class Scene {
  /** @type {Set<number> | undefined} the nodes that stand out from the others, if any should */
  selection;
  /** @type {Set<number>} the nodes that the user has dragged */
  movedNodes = new Set();
  /** @type {Map<number, import("./labels.js").Box>} the labels of the last complete painting, by node */
  labelBoxes = new Map();
  /** @type {import("./labels.js").Label[]} measured on demand */
  #labels = [];
  #style;

  /** @param {Page} page */
  constructor(page) {
    this.nodes = page.drawing.nodes ?? [];
    this.edges = page.drawing.edges ?? [];
    this.nodeIndexes = new Map(this.nodes.map((node, index) => [node.id, index]));
    /** The node that a gene's page is about, which is always labelled, or -1. */
    this.center = this.nodes.findIndex(({ id }) => id === page.gene?.id);
    this.#style = page.style;
  }

  /**
   * Returns the disc of each node on the screen.
   * @param {Viewport} viewport
   * @returns {import("./labels.js").Disc[]}
   */
  projectNodes({ x, y, scale }) {
    const fullRadius = Math.min(maxRadius, Math.max(2 * minRadius, 0.4 * scale));
    return this.nodes.map((node, index) => ({
      x: x + node.x * scale,
      y: y + node.y * scale,
      radius: Math.max(index === this.center ? minCenterRadius : minRadius, fullRadius * Math.sqrt(node.size)),
    }));
  }

  /**
   * Returns the index of the node at point, or else of the nearest edge there. Each is -1 if there is none.
   * @param {Viewport} viewport
   * @param {Point} point
   */
  findTarget(viewport, point) {
    const discs = this.projectNodes(viewport);
    const target = { node: -1, edge: -1 };
    let minGap = hitTolerance;
    discs.forEach(({ x, y, radius }, node) => {
      const gap = Math.hypot(x - point.x, y - point.y) - radius;
      if (gap < minGap) {
        minGap = gap;
        target.node = node;
      }
    });
    let minSquaredDistance = hitTolerance ** 2;
    for (let edge = 0; target.node < 0 && edge < this.edges.length; edge++) {
      const squaredDistance = computeSquaredDistance(point, discs[this.edges[edge].a], discs[this.edges[edge].b]);
      if (squaredDistance < minSquaredDistance) {
        minSquaredDistance = squaredDistance;
        target.edge = edge;
      }
    }
    return target;
  }

  /**
   * Paints the edges, nodes and labels, and yields between short steps.
   * @param {CanvasRenderingContext2D} context
   * @param {Viewport} viewport
   */
  *paintSteps(context, viewport) {
    const discs = this.projectNodes(viewport);
    const isVisible = (/** @type {Point} */ a, /** @type {Point} */ b) =>
      Math.max(a.x, b.x) > -maxRadius && Math.min(a.x, b.x) < viewport.width + maxRadius &&
      Math.max(a.y, b.y) > -maxRadius && Math.min(a.y, b.y) < viewport.height + maxRadius;
    // Edges that are close together are drawn thinner, so that they remain distinct.
    const weight = Math.min(1.8, Math.max(1, viewport.scale / 22));
    const isDense = this.edges.length > maxWideEdges;
    const maxWidth = isDense ? 1 / context.getTransform().a : Infinity;
    const { marks, of: markIndexes } = this.#style.edges;
    // Opaque edges would merge into one patch in a dense drawing, until it is enlarged.
    const opacity = isDense ? Math.min(1, Math.max(0.25, viewport.scale / 25)) : 1;
    context.globalAlpha = opacity * (this.selection ? 2 * dimmedAlpha : 1);
    let currentMark;
    for (let edge = this.edges.length - 1; marks && edge >= 0; edge--) {
      const mark = marks[markIndexes[edge]];
      if (mark !== currentMark) {
        currentMark = mark;
        context.strokeStyle = mark.color;
        context.lineWidth = Math.min(maxWidth, Math.max(minEdgeWidth, (mark.width ?? 1) * weight));
      }
      const { a, b } = this.edges[edge];
      if (isVisible(discs[a], discs[b])) strokeLine(context, discs[a], discs[b]);
      if (edge % shapesPerStep === 0) yield;
    }
    const visibleNodes = [...discs.keys()].filter((node) => isVisible(discs[node], discs[node]));
    // The first nodes are the most important, so they are on top.
    for (const [count, node] of visibleNodes.toReversed().entries()) {
      context.globalAlpha = !this.selection || this.selection.has(node) ? 1 : dimmedAlpha;
      this.#paintNode(context, node, discs[node], this.selection?.has(node) ? 2 : 0);
      if (count % shapesPerStep === 0) yield;
    }
    context.globalAlpha = 1;
    yield* this.#paintLabels(context, viewport, discs, visibleNodes);
  }

  /**
   * @param {CanvasRenderingContext2D} context
   * @param {number} node
   * @param {import("./labels.js").Disc} disc
   * @param {number} ringWidth of a highlight, or 0
   */
  #paintNode(context, node, disc, ringWidth) {
    const { marks, of: markIndexes } = this.#style.nodes;
    context.fillStyle = marks?.[markIndexes[node]].color ?? "";
    context.strokeStyle = ringWidth || this.nodes[node].marked ? inkColor : "#0009";
    context.lineWidth = ringWidth || (this.nodes[node].marked ? 1 : 0.7);
    paintDisc(context, disc);
  }

  /**
   * Labels those of visibleNodes that have free space beside them, and only selected ones if there is a selection.
   * @param {CanvasRenderingContext2D} context
   * @param {Viewport} viewport
   * @param {import("./labels.js").Disc[]} discs
   * @param {number[]} visibleNodes in order of priority
   */
  *#paintLabels(context, viewport, discs, visibleNodes) {
    const nodes = visibleNodes.filter((node) => this.selection?.has(node) ?? true);
    const placer = new LabelPlacer(viewport, nodes.map((node) => discs[node]));
    const boxes = new Map();
    Object.assign(context, { fillStyle: inkColor, strokeStyle: "white", lineWidth: 3, lineJoin: "round", textAlign: "center" });
    for (const [count, node] of nodes.entries()) {
      if (count % (shapesPerStep / 5) === 0) yield;
      this.#labels[node] ??= measureLabel(this.nodes[node]);
      const label = this.#labels[node];
      const box = label.width > 0 && placer.placeLabel(label, count, node === this.center);
      if (!box) continue;
      boxes.set(node, box);
      context.font = label.font;
      label.lines.forEach((line, row) => {
        const x = (box.left + box.right) / 2;
        const y = box.top + 1 + (row + 0.5) * lineHeight;
        context.strokeText(line, x, y);
        context.fillText(line, x, y);
      });
    }
    this.labelBoxes = boxes;
  }

  /**
   * Paints the highlight of target: a node with its edges, or an edge with its nodes.
   * @param {CanvasRenderingContext2D} context
   * @param {Viewport} viewport
   * @param {{node: number, edge: number}} target
   */
  paintHighlight(context, viewport, { node, edge }) {
    if (node < 0 && edge < 0) return;
    const discs = this.projectNodes(viewport);
    const edges = node < 0 ? [this.edges[edge]] : this.edges.filter(({ a, b }) => a === node || b === node);
    context.strokeStyle = inkColor;
    context.lineWidth = node < 0 ? 2.5 : 1;
    for (const { a, b } of edges) strokeLine(context, discs[a], discs[b]);
    for (const end of new Set(edges.flatMap(({ a, b }) => [a, b]))) this.#paintNode(context, end, discs[end], 1.2);
    if (node >= 0) this.#paintNode(context, node, discs[node], 2.5);
  }
}

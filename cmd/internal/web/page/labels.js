// Selects the labels that fit at one zoom, so that none covers another, or a node.

import { formatFont } from "./canvas.js";
import { truncateText } from "./dom.js";

/** @typedef {{left: number, top: number, right: number, bottom: number}} Box */
/** @typedef {{x: number, y: number, radius: number}} Disc */
/** @typedef {{lines: string[], font: string, width: number}} Label */

export const lineHeight = 12;
const maxLineLength = 22;
const textContext = /** @type {CanvasRenderingContext2D} */ (document.createElement("canvas").getContext("2d"));

/**
 * Returns the label of node, on one line or two.
 * @param {Vertex} node
 * @returns {Label}
 */
export function measureLabel({ label: text, marked }) {
  const breakAt = text.length > maxLineLength ? text.lastIndexOf(" ", Math.min(maxLineLength, text.length * 0.65)) : -1;
  const lines = (breakAt > 0 ? [text.slice(0, breakAt), text.slice(breakAt + 1)] : [text])
    .map((line) => truncateText(line, maxLineLength + 6));
  const font = formatFont(11, marked);
  textContext.font = font;
  return { lines, font, width: Math.max(...lines.map((line) => textContext.measureText(line).width)) };
}

/** The directions of a label from its node, in order of preference: right, left, above, below, and the corners. */
const directions = [[1, 0], [-1, 0], [0, -1], [0, 1], [1, -1], [1, 1], [-1, -1], [-1, 1]];

/** A label stays this many pixels away from any node but its own, so that it cannot seem to name that one. */
const clearance = 3;
/** The owner of a pixel that no label may cover. */
const blocked = -1;

/** Records which pixels of a frame are near nodes, or under labels. */
export class LabelPlacer {
  #width;
  #height;
  #discs;
  /** For each pixel: 0 if it is free, 1 + the index of the only disc near it, or blocked. */
  #owners;

  /**
   * @param {Viewport} viewport
   * @param {Disc[]} discs
   */
  constructor({ width, height }, discs) {
    this.#width = width;
    this.#height = height;
    this.#discs = discs;
    this.#owners = new Int16Array(width * height);
    discs.forEach(({ x, y, radius }, index) => {
      const reach = radius + clearance;
      this.#coverBox({ left: x - reach, top: y - reach, right: x + reach, bottom: y + reach }, 1 + index);
    });
  }

  /**
   * Returns the first free box for label beside its disc, and covers it.
   * @param {Label} label
   * @param {number} discIndex
   * @param {boolean} isRequired is whether to cover other nodes if no box is free
   * @returns {Box | undefined}
   */
  placeLabel(label, discIndex, isRequired) {
    const { x, y, radius } = this.#discs[discIndex];
    const width = label.width + 4;
    const height = label.lines.length * lineHeight + 1;
    const boxes = directions.map(([dx, dy]) => {
      const gap = dx && dy ? 0.8 * radius + 0.5 : radius + 1;
      const left = x + dx * gap + ((dx - 1) * width) / 2;
      const top = y + dy * gap + ((dy - 1) * height) / 2;
      return { left, top, right: left + width, bottom: top + height };
    });
    const box = boxes.find((box) => this.#isAvailable(box, 1 + discIndex)) ?? (isRequired ? boxes[0] : undefined);
    if (box) this.#coverBox(box, blocked);
    return box;
  }

  /**
   * @param {Box} box
   * @param {number} owner
   */
  #coverBox({ left, top, right, bottom }, owner) {
    for (let y = Math.max(0, Math.round(top)); y < Math.min(this.#height, Math.round(bottom)); y++) {
      for (let x = Math.max(0, Math.round(left)); x < Math.min(this.#width, Math.round(right)); x++) {
        const pixel = y * this.#width + x;
        this.#owners[pixel] = this.#owners[pixel] === 0 ? owner : blocked;
      }
    }
  }

  /**
   * @param {Box} box
   * @param {number} owner
   */
  #isAvailable({ left, top, right, bottom }, owner) {
    if (left < 0 || top < 0 || right > this.#width || bottom > this.#height) return false;
    for (let y = Math.round(top); y < Math.round(bottom); y++) {
      for (let x = Math.round(left); x < Math.round(right); x++) {
        const current = this.#owners[y * this.#width + x];
        if (current !== 0 && current !== owner) return false;
      }
    }
    return true;
  }
}

// Pan, zoom, drag and click, by mouse, touch and keyboard.

import { locateEvent } from "./canvas.js";

const zoomStep = 1.4;
const panStep = 60;
/** A pointer that moves fewer pixels than this has clicked. */
const minDragDistance = 4;

/**
 * @typedef {object} CameraListener
 * @property {() => void} onChange is called after the viewport changes
 * @property {(point: Point, event: MouseEvent) => void} onClick
 * @property {(point: Point) => ((point: Point) => void) | undefined} startDrag
 *   returns the function that moves what is at point, or undefined to pan
 * @property {() => Point[]} getPoints returns what to fit, in layout units
 */

export class Camera {
  #x = 0;
  #y = 0;
  #scale = 1;
  #fittedScale = 1;
  /** @type {Map<number, Point>} */
  #pointers = new Map();
  #hasDragged = false;
  /** @type {((point: Point) => void) | undefined} */
  #moveTarget;
  #element;
  #listener;

  /**
   * @param {HTMLElement} element
   * @param {CameraListener} listener
   */
  constructor(element, listener) {
    this.#element = element;
    this.#listener = listener;
    element.addEventListener("wheel", (event) => {
      event.preventDefault();
      const pixels = event.deltaY * (event.deltaMode === WheelEvent.DOM_DELTA_PIXEL ? 1 : 30);
      this.zoom(Math.exp(-pixels / 400), locateEvent(event, element));
    }, { passive: false });
    element.addEventListener("pointerdown", (event) => {
      if (event.button !== 0) return;
      this.#hasDragged = this.#pointers.size > 0;
      this.#moveTarget = undefined;
      this.#pointers.set(event.pointerId, locateEvent(event, element));
      element.setPointerCapture(event.pointerId);
    });
    element.addEventListener("pointermove", (event) => this.#handleMove(event));
    element.addEventListener("lostpointercapture", (event) => this.#pointers.delete(event.pointerId));
    element.addEventListener("click", (event) => {
      if (!this.#hasDragged) listener.onClick(locateEvent(event, element), event);
    });
    element.addEventListener("keydown", (event) => this.#handleKey(event));
    new ResizeObserver(() => this.fit()).observe(element);
  }

  /** @returns {Viewport} */
  get viewport() {
    return { x: this.#x, y: this.#y, scale: this.#scale, width: this.#element.clientWidth, height: this.#element.clientHeight };
  }

  get isDragging() {
    return this.#hasDragged && this.#pointers.size > 0;
  }

  fit() {
    const margin = { x: 150, y: 60 };
    const maxScale = 90;
    const points = this.#listener.getPoints();
    const [horizontal, vertical] = /** @type {const} */ (["x", "y"]).map((axis) => {
      const values = points.length ? points.map((point) => point[axis]) : [0];
      const size = Math.max(1, axis === "x" ? this.#element.clientWidth : this.#element.clientHeight);
      const low = Math.min(...values);
      const high = Math.max(...values);
      return { size, center: (low + high) / 2, scale: Math.max(size / 2, size - margin[axis]) / (high - low) };
    });
    this.#fittedScale = Math.min(maxScale, horizontal.scale, vertical.scale);
    this.#scale = this.#fittedScale;
    this.#x = horizontal.size / 2 - horizontal.center * this.#scale;
    this.#y = vertical.size / 2 - vertical.center * this.#scale;
    this.#listener.onChange();
  }

  /**
   * @param {number} factor
   * @param {Point} origin the point of the screen that does not move
   */
  zoom(factor, origin = { x: this.#element.clientWidth / 2, y: this.#element.clientHeight / 2 }) {
    const scale = Math.min(Math.max(this.#scale * factor, this.#fittedScale / 2), 200);
    const ratio = scale / this.#scale;
    this.#scale = scale;
    this.#pan((origin.x - this.#x) * (1 - ratio), (origin.y - this.#y) * (1 - ratio));
  }

  zoomIn = () => this.zoom(zoomStep);
  zoomOut = () => this.zoom(1 / zoomStep);

  /**
   * @param {number} dx
   * @param {number} dy
   */
  #pan(dx, dy) {
    this.#x += dx;
    this.#y += dy;
    this.#listener.onChange();
  }

  /** @param {PointerEvent} event */
  #handleMove(event) {
    const from = this.#pointers.get(event.pointerId);
    if (!from) return;
    const to = locateEvent(event, this.#element);
    if (!this.#hasDragged) {
      if (Math.hypot(to.x - from.x, to.y - from.y) < minDragDistance) return;
      this.#hasDragged = true;
      this.#moveTarget = this.#listener.startDrag(from);
    }
    const other = [...this.#pointers.values()].find((point) => point !== from);
    this.#pointers.set(event.pointerId, to);
    if (other) {
      const previousDistance = Math.max(1, Math.hypot(from.x - other.x, from.y - other.y));
      this.zoom(Math.hypot(to.x - other.x, to.y - other.y) / previousDistance, other);
    } else if (this.#moveTarget) {
      this.#moveTarget(to);
    } else {
      this.#pan(to.x - from.x, to.y - from.y);
    }
  }

  /** @param {KeyboardEvent} event */
  #handleKey(event) {
    /** @type {Record<string, (() => void) | undefined>} */
    const actions = {
      ArrowLeft: () => this.#pan(panStep, 0),
      ArrowRight: () => this.#pan(-panStep, 0),
      ArrowUp: () => this.#pan(0, panStep),
      ArrowDown: () => this.#pan(0, -panStep),
      "+": this.zoomIn,
      "=": this.zoomIn,
      "-": this.zoomOut,
      0: () => this.fit(),
    };
    const action = actions[event.key];
    if (action && !event.ctrlKey && !event.metaKey && !event.altKey) {
      event.preventDefault();
      action();
    }
  }
}

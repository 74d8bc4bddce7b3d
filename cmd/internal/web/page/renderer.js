// Keeps a large drawing responsive. It paints into a hidden canvas for part of each
// animation frame, and meanwhile moves the last complete image with a CSS transform.

import { resetCanvas } from "./canvas.js";

/** The milliseconds of painting in each frame, and in the first one of a scene. */
const frameBudget = 8;
const firstFrameBudget = 60;

export class Renderer {
  /** @type {import("./scene.js").Scene | undefined} */
  #scene;
  /** @type {Viewport | undefined} that of the front canvas, or undefined if it shows nothing */
  #shownViewport;
  /** @type {{steps: Generator, context: CanvasRenderingContext2D, viewport: Viewport} | undefined} */
  #job;
  #isStale = false;
  #frameRequest = 0;
  #front = document.createElement("canvas");
  #back = document.createElement("canvas");
  #container;
  #getViewport;
  #onPainted;

  /**
   * @param {HTMLElement} container is aria-busy while its image is out of date
   * @param {() => Viewport} getViewport
   * @param {() => void} onPainted is called after each complete image
   */
  constructor(container, getViewport, onPainted) {
    this.#container = container;
    this.#getViewport = getViewport;
    this.#onPainted = onPainted;
  }

  /** @param {import("./scene.js").Scene | undefined} scene */
  setScene(scene) {
    this.#scene = scene;
    this.#job = undefined;
    this.#shownViewport = undefined;
    this.invalidate();
  }

  /** Schedules a new image, after any that is in progress. */
  invalidate() {
    this.#isStale = true;
    this.#container.ariaBusy = "true";
    this.#frameRequest ||= requestAnimationFrame(() => this.#runFrame());
  }

  #runFrame() {
    const viewport = this.#getViewport();
    if (!this.#job) {
      this.#isStale = false;
      if (this.#scene) {
        const context = resetCanvas(this.#back, viewport.width, viewport.height);
        this.#job = { steps: this.#scene.paintSteps(context, viewport), context, viewport };
      }
    }
    this.#advanceJob(performance.now() + (this.#shownViewport ? frameBudget : firstFrameBudget));
    const shown = this.#shownViewport;
    if (shown) {
      const ratio = viewport.scale / shown.scale;
      this.#front.style.transform =
        `translate(${viewport.x - shown.x * ratio}px, ${viewport.y - shown.y * ratio}px) scale(${ratio})`;
    } else {
      this.#front.remove();
    }
    this.#frameRequest = this.#job || this.#isStale ? requestAnimationFrame(() => this.#runFrame()) : 0;
    this.#container.ariaBusy = String(this.#frameRequest !== 0);
  }

  /** @param {number} deadline as from performance.now */
  #advanceJob(deadline) {
    while (this.#job && performance.now() < deadline) {
      const isDone = this.#job.steps.next().done;
      // Reading a pixel forces the deferred rasterisation, so that it counts against the deadline.
      this.#job.context.getImageData(0, 0, 1, 1);
      if (!isDone) continue;
      this.#front.remove();
      [this.#front, this.#back] = [this.#back, this.#front];
      this.#container.prepend(this.#front);
      this.#shownViewport = this.#job.viewport;
      this.#job = undefined;
      this.#onPainted();
    }
  }
}

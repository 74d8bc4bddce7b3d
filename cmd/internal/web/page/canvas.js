// What the drawings on a canvas have in common.

export const inkColor = "#1a1a1a";
export const faintColor = "#555c66";
export const ruleColor = "#dde1e6";
/** The longest side that every browser allows, in device pixels. */
const maxCanvasSide = 32_000;

/**
 * @param {number} size in CSS pixels
 * @param {boolean} isBold
 */
export function formatFont(size, isBold = false) {
  return `${isBold ? "bold " : ""}${size}px system-ui, "Liberation Sans", sans-serif`;
}

/**
 * Clears canvas, sizes it to width by height CSS pixels, and returns a context in those units.
 * @param {HTMLCanvasElement} canvas
 * @param {number} width
 * @param {number} height
 * @param {number} pixelRatio device pixels for each CSS pixel
 */
export function resetCanvas(canvas, width, height, pixelRatio = Math.min(devicePixelRatio, maxCanvasSide / height)) {
  canvas.width = Math.max(1, Math.round(width * pixelRatio));
  canvas.height = Math.max(1, Math.round(height * pixelRatio));
  canvas.style.width = `${width}px`;
  canvas.style.height = `${height}px`;
  const context = /** @type {CanvasRenderingContext2D} */ (canvas.getContext("2d", { willReadFrequently: true }));
  context.scale(pixelRatio, pixelRatio);
  context.font = formatFont(11);
  context.textBaseline = "middle";
  return context;
}

/**
 * @param {CanvasRenderingContext2D} context
 * @param {Point} from
 * @param {Point} to
 */
export function strokeLine(context, from, to) {
  context.beginPath();
  context.moveTo(from.x, from.y);
  context.lineTo(to.x, to.y);
  context.stroke();
}

/**
 * Fills and strokes a disc.
 * @param {CanvasRenderingContext2D} context
 * @param {Point & {radius: number}} disc
 */
export function paintDisc(context, { x, y, radius }) {
  context.beginPath();
  context.arc(x, y, radius, 0, 2 * Math.PI);
  context.fill();
  context.stroke();
}

/**
 * Draws text upwards from point.
 * @param {CanvasRenderingContext2D} context
 * @param {string} text
 * @param {Point} point
 */
export function fillVerticalText(context, text, point) {
  context.save();
  context.translate(point.x, point.y);
  context.rotate(-Math.PI / 2);
  context.fillText(text, 0, 0);
  context.restore();
}

/**
 * Returns the position of event within element, in CSS pixels.
 * @param {MouseEvent} event
 * @param {Element} element
 * @returns {Point}
 */
export function locateEvent(event, element) {
  const { left, top } = element.getBoundingClientRect();
  return { x: event.clientX - left, y: event.clientY - top };
}

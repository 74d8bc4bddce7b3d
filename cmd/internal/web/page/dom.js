// The only ways in which the page makes elements. Strings become text nodes, never markup.

/** @typedef {Record<string, string | number>} Attributes */

/**
 * @template {Element} E
 * @param {E} element
 * @param {Attributes} attributes
 */
export function setAttributes(element, attributes) {
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, String(value));
  return element;
}

/**
 * @template {keyof HTMLElementTagNameMap} K
 * @param {K} tag
 * @param {Attributes} attributes
 * @param {(Node | string)[]} children
 */
export function createHTML(tag, attributes = {}, ...children) {
  const element = setAttributes(document.createElement(tag), attributes);
  element.append(...children);
  return element;
}

/**
 * @template {keyof SVGElementTagNameMap} K
 * @param {K} tag
 * @param {Attributes} attributes
 * @param {(Node | string)[]} children
 */
export function createSVG(tag, attributes = {}, ...children) {
  const element = setAttributes(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes);
  element.append(...children);
  return element;
}

/**
 * @template {Element} E
 * @param {string} id
 * @param {new () => E} type
 */
export function getElement(id, type) {
  const element = document.getElementById(id);
  if (!(element instanceof type)) throw new Error(`the page lacks #${id}`);
  return element;
}

/**
 * @param {string} text
 * @param {number} maxLength characters
 */
export function truncateText(text, maxLength) {
  const characters = [...text];
  return characters.length > maxLength ? `${characters.slice(0, maxLength - 1).join("").trimEnd()}…` : text;
}

/** @param {number} value */
export function formatNumber(value) {
  const magnitude = Math.abs(value);
  if (magnitude > 0 && magnitude < 1e-4) return value.toExponential(1);
  return value.toLocaleString("en", magnitude < 1000 ? { maximumSignificantDigits: 3 } : { maximumFractionDigits: 0 });
}

/** @param {GeneRow} gene */
export function formatGeneName({ id, name }) {
  return name && name !== id ? `${truncateText(name, 24)} (${id})` : id;
}

/** @param {string[]} notes */
export function createNotes(...notes) {
  return notes.map((note) => createHTML("p", { class: "note" }, note));
}

/** @param {{name: string, value: string | Content}[]} facts */
export function createFactList(facts) {
  const entries = facts.flatMap(({ name, value }) => [createHTML("dt", {}, name), createHTML("dd", {}, ...[value].flat())]);
  return createHTML("dl", {}, ...entries);
}

/**
 * Downloads blob as a file called fileName.
 * @param {Blob} blob
 * @param {string} fileName
 */
export function saveBlob(blob, fileName) {
  const href = URL.createObjectURL(blob);
  createHTML("a", { href, download: fileName }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}

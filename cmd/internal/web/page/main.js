// Shows the view that the URL names.

import { fetchJSON, getAddress } from "./address.js";
import { initControls, updateControls } from "./controls.js";
import { createHTML, getElement } from "./dom.js";
import { updateDownloads } from "./downloads.js";
import { drawPage } from "./drawing.js";
import { closePair } from "./pair.js";
import { renderPanel } from "./panel.js";
import { initSearch } from "./search.js";
import { clearTermSelection } from "./terms.js";

const main = getElement("main", HTMLElement);
const title = getElement("title", HTMLElement);
const error = getElement("error", HTMLElement);
let request = new AbortController();
/** The parameters that determine the drawing on the screen. */
let drawnQuery = "";

async function loadPage() {
  request.abort();
  request = new AbortController();
  const { signal } = request;
  main.ariaBusy = "true";
  const requestedHash = location.hash;
  const result = await fetchJSON("page", getAddress(), signal).then(
    (page) => ({ page: /** @type {Page} */ (page), message: "" }),
    (/** @type {Error} */ cause) => ({ page: undefined, message: cause.message }),
  );
  // The address changes a moment before its event, which then loads another page.
  if (signal.aborted || requestedHash !== location.hash) return;
  showPage(result.page, result.message);
  main.ariaBusy = "false";
}

/**
 * Draws page unless it has the same drawing as the previous one, which then keeps its zoom and its dragged nodes.
 * @param {Page | undefined} page
 */
function updateDrawing(page) {
  const address = getAddress();
  address.delete("namespace");
  address.delete("group");
  const query = page ? `?${address}` : "";
  if (page && query === drawnQuery) return;
  drawnQuery = query;
  closePair();
  clearTermSelection();
  drawPage(page);
}

/**
 * @param {Page | undefined} page
 * @param {string} errorMessage why there is no page
 */
function showPage(page, errorMessage) {
  const focused = document.activeElement;
  const movesFocus = title.textContent && !focused?.matches("#threshold *, #shells *, #drawing, #search[aria-expanded=true]");
  title.textContent = page?.title ?? "This view cannot be shown";
  document.title = `${title.textContent} · corank`;
  getElement("subtitle", HTMLElement).textContent = page?.subtitle ?? "";
  getElement("notes", HTMLElement).replaceChildren(...(page?.notes ?? []).map((note) => createHTML("p", {}, note)));
  error.textContent = errorMessage;
  error.hidden = Boolean(page);
  // The focused link is about to be removed, so focus moves to the heading.
  if (movesFocus) title.focus({ preventScroll: true });
  updateControls(page);
  updateDrawing(page);
  updateDownloads(page);
  renderPanel(page);
  // A menu that reloads the page is replaced by an equal one.
  if (focused instanceof HTMLSelectElement) document.getElementById(focused.id)?.focus();
}

initSearch();
initControls();
window.addEventListener("hashchange", loadPage);
loadPage();

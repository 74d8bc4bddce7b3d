// The search box, which lists matches as the user types.

import { fetchJSON, formatLink } from "./address.js";
import { getElement, createHTML, setAttributes, truncateText } from "./dom.js";

const input = getElement("search", HTMLInputElement);
const list = getElement("matches", HTMLElement);
let request = new AbortController();
/** Settles when the list is that of the text in the box. */
let listed = Promise.resolve();
let chosen = 0;

const options = () => [...list.querySelectorAll("a")];

/** @param {HTMLElement[]} entries */
function showMatches(entries) {
  list.replaceChildren(...entries);
  list.hidden = entries.length === 0;
  setAttributes(input, { "aria-expanded": String(!list.hidden) });
  selectOption(0);
}

function close() {
  request.abort();
  showMatches([]);
}

/** @param {number} index which wraps around */
function selectOption(index) {
  const all = options();
  chosen = all.length ? (index + all.length) % all.length : 0;
  all.forEach((option, i) => setAttributes(option, { "aria-selected": String(i === chosen) }));
  setAttributes(input, { "aria-activedescendant": all[chosen]?.id ?? "" });
  all[chosen]?.scrollIntoView({ block: "nearest" });
}

async function search() {
  if (!input.value.trim()) return close();
  request.abort();
  const { signal } = (request = new AbortController());
  try {
    const { best, total } = /** @type {Matches} */ (await fetchJSON("search", new URLSearchParams({ q: input.value }), signal));
    const entries = (best ?? []).map((match, i) =>
      createHTML("a", { id: `match-${i}`, role: "option", tabindex: -1, href: formatLink(match.kind, match.id) }, match.title, createHTML("small", {}, truncateText(match.detail, 140))));
    const rest = total === 0 ? "Nothing matches." : total > entries.length ? `${total - entries.length} more match; type on to narrow them.` : "";
    showMatches(rest ? [...entries, createHTML("p", {}, rest)] : entries);
  } catch (error) {
    if (!signal.aborted) showMatches([createHTML("p", {}, /** @type {Error} */ (error).message)]);
  }
}

export function initSearch() {
  input.addEventListener("input", () => (listed = search()));
  input.addEventListener("focus", () => input.select());
  input.addEventListener("blur", close);
  // The box keeps the focus, or the list would close under the click.
  list.addEventListener("mousedown", (event) => event.preventDefault());
  list.addEventListener("click", close);
  input.addEventListener("keydown", async (event) => {
    if (event.key === "Escape") {
      close();
    } else if (event.key === "ArrowDown" || event.key === "ArrowUp") {
      event.preventDefault();
      if (list.hidden) listed = search();
      else selectOption(chosen + (event.key === "ArrowDown" ? 1 : -1));
    } else if (event.key === "Enter") {
      await (list.hidden ? search() : listed);
      options()[chosen]?.click();
    }
  });
  document.addEventListener("keydown", (event) => {
    if (event.key === "/" && !(event.target instanceof Element && event.target.matches("textarea, input:not([type=range])"))) {
      event.preventDefault();
      input.focus();
    }
  });
}

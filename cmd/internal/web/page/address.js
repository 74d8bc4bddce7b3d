// A view's address is the part of the URL after "#", and is also the query that fetches it.

import { createHTML } from "./dom.js";

export function getAddress() {
  return new URLSearchParams(location.hash.slice(1));
}

/**
 * Sets one parameter of the address. Back then leads to the previous view, not through every setting.
 * @param {string} name
 * @param {string} value
 */
export function updateAddress(name, value) {
  const address = getAddress();
  address.set(name, value);
  location.replace(`#${address}`);
}

/**
 * Returns a labelled menu that sets the parameter name to one of values.
 * @param {string} label
 * @param {string} name
 * @param {string[]} values
 * @param {string} selectedValue
 */
export function createParameterMenu(label, name, values, selectedValue) {
  const menu = createHTML("select", { id: name }, ...values.map((value) => createHTML("option", { value }, value)));
  menu.value = selectedValue;
  menu.addEventListener("change", () => updateAddress(name, menu.value));
  return createHTML("label", { class: "menu" }, label, menu);
}

/**
 * Returns the address of a view of genes, with the threshold, namespace and grouping that the user has selected.
 * @param {Kind} view
 * @param {string} id
 * @param {Record<string, string>} extraParameters
 */
export function formatLink(view, id, extraParameters = {}) {
  const currentAddress = getAddress();
  const address = new URLSearchParams({ view, ...extraParameters });
  const isOverview = (currentAddress.get("view") ?? "overview") === "overview";
  // The overview's threshold is a connectivity, not a score.
  for (const name of isOverview ? ["namespace", "group"] : ["threshold", "namespace", "group"]) {
    const value = currentAddress.get(name);
    if (value) address.set(name, value);
  }
  address.set("id", id);
  return `#${address}`;
}

/**
 * Returns the JSON response for path and query, or throws the server's error message.
 * @param {string} path
 * @param {URLSearchParams} query
 * @param {AbortSignal} signal
 * @returns {Promise<unknown>}
 */
export async function fetchJSON(path, query, signal) {
  const response = await fetch(`api/${path}?${query}`, { signal }).catch(() => {
    throw new Error("The server does not answer. Is corank serve still running?");
  });
  if (response.status === 431) throw new Error("The list is too long; use corank subgraph for it.");
  if (!response.ok) throw new Error(await response.text());
  return response.json();
}

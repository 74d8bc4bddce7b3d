// The controls in the header that select a view. Each only changes the URL.

import { formatLink, getAddress, updateAddress } from "./address.js";
import { getElement, setAttributes } from "./dom.js";

const slider = getElement("slider", HTMLInputElement);
const thresholdInput = getElement("threshold-value", HTMLInputElement);
const secondShell = getElement("second-shell", HTMLInputElement);
/** @type {Page["slider"]} */
let scale = { label: "", value: 0, stops: [] };

function showSliderValue() {
  thresholdInput.value = String(scale.stops[slider.valueAsNumber]);
  setAttributes(slider, { "aria-valuetext": `${scale.label} ${thresholdInput.value}` });
}

function initGuides() {
  const dialog = getElement("guides", HTMLDialogElement);
  const list = getElement("guide-list", HTMLTextAreaElement);
  const minGuidesInput = getElement("min-guides", HTMLInputElement);
  getElement("open-guides", HTMLElement).addEventListener("click", () => {
    const address = getAddress();
    if (address.get("view") === "guides") {
      list.value = address.get("id") ?? "";
      minGuidesInput.value = address.get("min-guides") ?? minGuidesInput.defaultValue;
    }
    dialog.showModal();
  });
  getElement("close-guides", HTMLElement).addEventListener("click", () => dialog.close());
  getElement("guides-form", HTMLFormElement).addEventListener("submit", (event) => {
    event.preventDefault();
    dialog.close();
    location.hash = formatLink("guides", list.value, { "min-guides": String(minGuidesInput.valueAsNumber) });
  });
}

export function initControls() {
  slider.addEventListener("input", showSliderValue);
  slider.addEventListener("change", () => updateAddress("threshold", thresholdInput.value));
  thresholdInput.addEventListener("change", () => {
    if (Number.isFinite(thresholdInput.valueAsNumber)) updateAddress("threshold", String(thresholdInput.valueAsNumber));
    else showSliderValue();
  });
  secondShell.addEventListener("change", () => updateAddress("hops", secondShell.checked ? "2" : "1"));
  initGuides();
}

/** @param {Page | undefined} page */
export function updateControls(page) {
  getElement("threshold", HTMLElement).hidden = !page;
  getElement("shells", HTMLElement).hidden = page?.kind !== "gene";
  if (!page) return;
  getElement("network", HTMLElement).textContent = page.network;
  getElement("threshold-label", HTMLElement).textContent = page.slider.label;
  secondShell.checked = getAddress().get("hops") === "2";
  scale = page.slider;
  slider.max = String(scale.stops.length - 1);
  slider.valueAsNumber = scale.stops.indexOf(scale.value);
  slider.disabled = scale.stops.length < 2;
  showSliderValue();
}

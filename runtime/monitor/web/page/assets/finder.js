// The text in the search box. The map and the stores' tables both follow it.

import { byId } from "./dom.js";

const input = byId("find", HTMLInputElement);

export function searchText() {
  return input.value.trim();
}

/** @param {string} text An id or an owner, or nothing to show all again. */
export function setSearchText(text) {
  input.value = text;
  input.dispatchEvent(new Event("input"));
}

/** @param {() => void} listener */
export function onSearchChange(listener) {
  input.addEventListener("input", listener);
}

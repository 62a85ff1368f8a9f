// What the user is looking for. The map and the stores' tables both follow it.

import { byId } from "./dom.js";

const input = byId("find", HTMLInputElement);

export function sought() {
  return input.value.trim();
}

/** @param {string} text An id or an owner, or nothing to show all again. */
export function seek(text) {
  input.value = text;
  input.dispatchEvent(new Event("input"));
}

/** @param {() => void} listener */
export function onSeek(listener) {
  input.addEventListener("input", listener);
}

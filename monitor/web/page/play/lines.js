// What the player's actor tells them, and the line on which they answer. Both are only ever text.

import { byId, element } from "../assets/dom.js";
import { send } from "./api.js";

const card = byId("lines-card", HTMLElement);
const list = byId("lines", HTMLOListElement);
const input = byId("line", HTMLInputElement);
let shown = "";

export function listenToLines() {
  byId("line-form", HTMLFormElement).addEventListener("submit", (event) => {
    event.preventDefault();
    const text = input.value;
    input.value = "";
    byId("field", HTMLCanvasElement).focus({ preventScroll: true });
    // A line that did not arrive is given back.
    if (text.trim() !== "") send("line", { text }).catch(() => (input.value ||= text));
  });
  addEventListener("keydown", (event) => {
    if (event.key !== "Enter" || card.hidden || document.activeElement?.matches("input, select, button")) return;
    event.preventDefault();
    input.focus();
  });
}

/** @param {string[] | null} lines */
export function showLines(lines) {
  card.hidden = lines === null;
  if (lines === null || shown === JSON.stringify(lines)) return;
  shown = JSON.stringify(lines);
  list.replaceChildren(...lines.map((line) => element("li", {}, line)));
  list.scrollTop = list.scrollHeight;
}

// Sends every change of the keys at once, and in order.

import { byId } from "../assets/dom.js";
import { send } from "./api.js";

/** By place on the keyboard, so that WASD is the same four keys in every layout. */
const KEYS = {
  left: ["ArrowLeft", "KeyA"],
  right: ["ArrowRight", "KeyD"],
  up: ["ArrowUp", "KeyW"],
  down: ["ArrowDown", "KeyS"],
  action: ["Space"],
};
/** The game lets go of keys that it has not heard of for longer. */
const REPEAT_MS = 400;
const MOST_WAITING = 16;

const field = byId("field", HTMLCanvasElement);
/** @type {Set<string>} */
const held = new Set();
/** @type {Set<string>} The keys that the touch controls stand in for. */
let touched = new Set();
/** @type {object[]} The first is on its way. Two at once could overtake each other. */
const waiting = [];
let usesPointer = false;

export function listenToKeys() {
  addEventListener("keydown", (event) => {
    usesPointer &&= event.code !== "Tab";
    if (event.code === "Escape") field.focus({ preventScroll: true });
    const isShortcut = event.ctrlKey || event.metaKey || event.altKey;
    if (isShortcut || isOnControl() || !Object.values(KEYS).flat().includes(event.code)) return;
    event.preventDefault();
    if (held.has(event.code)) return;
    held.add(event.code);
    report();
  });
  addEventListener("keyup", (event) => held.delete(event.code) && report());
  addEventListener("blur", () => {
    held.clear();
    report();
  });
  // A control that was clicked gives the keys back. One that was reached by Tab keeps them until Escape.
  addEventListener("pointerdown", () => (usesPointer = true));
  addEventListener("change", ({ target }) => {
    if (usesPointer && target !== byId("line", HTMLInputElement)) field.focus({ preventScroll: true });
  });
  setInterval(() => held.size + touched.size > 0 && report(), REPEAT_MS);
}

/** @param {string[]} codes The keys that the touch controls hold down now. */
export function touch(codes) {
  if (String(codes) === String([...touched])) return;
  touched = new Set(codes);
  report();
}

export function areKeysHeard() {
  return document.hasFocus() && !isOnControl();
}

function isOnControl() {
  return Boolean(document.activeElement?.matches(usesPointer ? "#line" : "input, select, button"));
}

async function report() {
  const down = (/** @type {string[]} */ codes) => Number(codes.some((code) => held.has(code) || touched.has(code)));
  const [x, y] = [down(KEYS.right) - down(KEYS.left), down(KEYS.up) - down(KEYS.down)];
  const keys = { x, y, action: down(KEYS.action) > 0 };
  if (waiting.length >= MOST_WAITING) waiting.pop();
  if (waiting.push(keys) > 1) return;
  for (; waiting.length > 0; waiting.shift()) await send("keys", waiting[0]).catch(() => {});
}

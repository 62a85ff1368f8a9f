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
/** Held keys are sent again this often, since the game releases keys that are not repeated. */
const REPEAT_MS = 400;
const MAX_WAITING = 16;

const field = byId("field", HTMLCanvasElement);
/** @type {Set<string>} */
const held = new Set();
/** @type {Set<string>} The keys that the touch controls stand in for. */
let touched = new Set();
/** @type {object[]} Queued key states. Only the first is in flight, since two requests could overtake each other. */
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
  // A control that was clicked gives the keyboard back to the field. A control that was reached by Tab keeps it until
  // Escape.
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

export function hasKeyboardFocus() {
  return document.hasFocus() && !isOnControl();
}

function isOnControl() {
  return Boolean(document.activeElement?.matches(usesPointer ? "#line" : "input, select, button"));
}

async function report() {
  const down = (/** @type {string[]} */ codes) => Number(codes.some((code) => held.has(code) || touched.has(code)));
  const [x, y] = [down(KEYS.right) - down(KEYS.left), down(KEYS.up) - down(KEYS.down)];
  const keys = { x, y, action: down(KEYS.action) > 0 };
  if (waiting.length >= MAX_WAITING) waiting.pop();
  if (waiting.push(keys) > 1) return;
  for (; waiting.length > 0; waiting.shift()) await send("keys", waiting[0]).catch(() => {});
}

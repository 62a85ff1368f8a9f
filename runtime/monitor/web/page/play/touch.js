// A pad and a button that stand in for the keys, on a phone.

/** @import { Panel } from "./api.js" */
import { byId, setText } from "../assets/dom.js";
import { touch } from "./keys.js";

/** The middle of the pad steers nowhere. This is its radius, as a share of the pad's. */
const DEAD_ZONE = 0.2;
/** An arrow counts within 67.5° of the finger's direction, which makes eight equal sectors. */
const MIN_COSINE = Math.cos((3 * Math.PI) / 8);
const ARROWS = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] };

const controls = byId("touch", HTMLElement);
const pad = byId("pad", HTMLElement);
const button = byId("touch-action", HTMLElement);

/** @type {Map<HTMLElement, string[]>} The keys that each control holds down. */
const pressed = new Map();

export function listenToTouch() {
  listen(pad, arrowsAt);
  listen(button, () => ["Space"]);
}

/** @param {Panel["steering"]} steering */
export function showTouchControls(steering) {
  controls.hidden = steering === null;
  button.hidden = !steering?.action;
  setText(button, steering?.action ?? "");
}

export function hasTouchControls() {
  return controls.offsetHeight > 0;
}

/**
 * @param {HTMLElement} control
 * @param {(event: PointerEvent) => string[]} keysAt
 */
function listen(control, keysAt) {
  const press = (/** @type {string[]} */ codes) => {
    pressed.set(control, codes);
    control.dataset.pressed = codes.join(" ");
    touch([...pressed.values()].flat());
  };
  control.addEventListener("pointerdown", (event) => {
    // Capturing the pointer keeps the control pressed when a thumb slides off it.
    control.setPointerCapture(event.pointerId);
    press(keysAt(event));
  });
  control.addEventListener("pointermove", (event) => control.hasPointerCapture(event.pointerId) && press(keysAt(event)));
  for (const ending of ["pointerup", "pointercancel"]) control.addEventListener(ending, () => press([]));
  control.addEventListener("contextmenu", (event) => event.preventDefault());
}

/** @param {PointerEvent} event */
function arrowsAt({ clientX, clientY }) {
  const { left, top, width } = pad.getBoundingClientRect();
  const [x, y] = [clientX - left - width / 2, clientY - top - width / 2];
  const distance = Math.hypot(x, y);
  if (distance < (DEAD_ZONE * width) / 2) return [];
  const arrows = Object.entries(ARROWS).filter(([, [across, down]]) => (x * across + y * down) / distance > MIN_COSINE);
  return arrows.map(([code]) => code);
}

// Whether the game runs, has stopped, or cannot be reached.

/** @import { Layer, Panel } from "./api.js" */
import { HttpError } from "../assets/api.js";
import { byId, setText } from "../assets/dom.js";
import { duration } from "../assets/format.js";
import { hasKeyboardFocus } from "./keys.js";
import { hasTouchControls } from "./touch.js";

/** Shorter waits get no hint: some modules wait a round trip in every frame, and the hint would blink. */
const LONG_WAIT_MS = 1200;

const curtain = byId("curtain", HTMLElement);
const hint = byId("hint", HTMLElement);
const status = byId("status", HTMLElement);

/** @param {Panel} panel */
export function showTitle({ architecture, player }) {
  document.title = `${architecture} · plugsync play`;
  setText(byId("title", HTMLElement), architecture);
  setText(byId("player", HTMLElement), `you are ${player}`);
  byId("side", HTMLElement).hidden = false;
}

/** @param {Panel} panel */
export function showInstructions({ player, steering }) {
  byId("keys", HTMLElement).hidden = steering === null;
  byId("action-key", HTMLElement).hidden = !steering?.action;
  setText(byId("action", HTMLElement), steering?.action ?? "");
  let role = "";
  if (steering === null) role = `Nothing here can be steered, so you watch as ${player} does.`;
  else if (steering.workspace !== player) role = `You steer an entity of ${steering.workspace}, and see it as ${player} does.`;
  setText(byId("role", HTMLElement), role);
}

export function showPlaying() {
  if (document.body.className !== "live") enter("live", "Playing");
}

/** @param {string} why */
export function showEnding(why) {
  const sentence = why.charAt(0).toUpperCase() + why.slice(1);
  halt("Stopped", "The game has stopped", `${sentence}. Run plugsync play again for another.`);
}

/**
 * @param {unknown} error Why no frame came.
 * @param {boolean} hasEnded Whether the game has said why it stopped, which then stays on screen.
 */
export function showFailure(error, hasEnded) {
  if (error instanceof HttpError && error.status === 401) {
    const title = hasEnded ? "A new game needs its token" : "This game needs its token";
    halt("No access", title, "Open the whole address that plugsync printed, with #token=…");
  } else if (!hasEnded) {
    halt("No answer", "The connection is lost", "plugsync has gone, or cannot be reached. The page keeps trying.");
  }
}

/**
 * Says why the game may seem not to answer.
 * @param {Layer[]} layers
 * @param {Panel} panel
 */
export function showHint(layers, { is_behind, steering }) {
  const stuck = layers.find((layer) => (layer.waiting_ms ?? 0) > LONG_WAIT_MS);
  const [text = ""] = [
    steering && !hasKeyboardFocus() && !hasTouchControls() && "Click the field to steer",
    stuck && `Your read of ${stuck.name} has waited ${duration(Math.round((stuck.waiting_ms ?? 0) / 100) / 10)}`,
    is_behind && "The computer is busy, so the game runs slow",
  ].filter((it) => typeof it === "string");
  setText(hint, curtain.hidden ? text : "");
}

/**
 * @param {string} label
 * @param {string} title
 * @param {string} text
 */
function halt(label, title, text) {
  setText(byId("curtain-title", HTMLElement), title);
  setText(byId("curtain-text", HTMLElement), text);
  enter("halted", label);
}

/**
 * @param {"live" | "halted"} condition
 * @param {string} label
 */
function enter(condition, label) {
  document.body.className = condition;
  status.textContent = label;
  curtain.hidden = condition === "live";
  for (const id of ["modules", "network"]) byId(id, HTMLFieldSetElement).disabled = condition !== "live";
}

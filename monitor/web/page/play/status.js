// Whether the game runs, has stopped, or cannot be reached.

/** @import { Layer, Panel } from "./api.js" */
import { Refusal } from "../assets/api.js";
import { byId, setText } from "../assets/dom.js";
import { duration } from "../assets/format.js";
import { areKeysHeard } from "./keys.js";

/** Some modules wait a round trip in every frame, and a hint that blinked with those would only distract. */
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

export function showPlaying() {
  if (document.body.className !== "live") enter("live", "Playing");
}

/** @param {string} why */
export function showEnding(why) {
  const sentence = why.charAt(0).toUpperCase() + why.slice(1);
  halt("Stopped", "The game has stopped", `${sentence}. Run plugsync play again for another.`);
}

/** @param {unknown} error Why no frame came. */
export function showFailure(error) {
  if (error instanceof Refusal && error.status === 401) {
    halt("No access", "This game needs its token", "Open the whole address that plugsync printed, with #token=…");
  } else {
    halt("No answer", "The connection is lost", "plugsync has gone, or cannot be reached. The page keeps trying.");
  }
}

/**
 * Says why the game may seem not to answer.
 * @param {Layer[]} layers
 * @param {boolean} isBehind
 */
export function showHint(layers, isBehind) {
  const stuck = layers.find((layer) => (layer.waiting_ms ?? 0) > LONG_WAIT_MS);
  const [text = ""] = [
    !areKeysHeard() && "Click the field to steer",
    stuck && `Your read of ${stuck.name} has waited ${duration(Math.round((stuck.waiting_ms ?? 0) / 100) / 10)}`,
    isBehind && "This computer cannot keep up, so the game runs slow",
  ].filter((it) => typeof it === "string");
  setText(hint, text);
  hint.hidden = text === "" || !curtain.hidden;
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

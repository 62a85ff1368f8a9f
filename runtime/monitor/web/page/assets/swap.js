// The form that swaps a connector's module. Each field follows the node, unless the user has edited that field.

/** @import { Connector, State } from "./api.js" */
import { HttpError, sendSwap } from "./api.js";
import { byId, sentence, setText } from "./dom.js";
import { moduleName, offerModules, refreshModules, withDefaults } from "./modules.js";

/**
 * @typedef {object} Swap A swap that was sent, and whose outcome is not shown yet.
 * @property {Connector} before
 * @property {[HTMLInputElement, string][]} typed What the fields held.
 * @property {number} endedAt When its request ended. Only a later poll tells what came of it.
 * @property {boolean} isConfirmed
 */

const fields = byId("swap-fields", HTMLFieldSetElement);
const connectorChoice = byId("connector", HTMLSelectElement);
const moduleChoice = byId("module-name", HTMLSelectElement);
const moduleRon = byId("module", HTMLInputElement);
const interval = byId("interval", HTMLInputElement);
const outcome = byId("swap-outcome", HTMLOutputElement);
const note = byId("swap-note", HTMLElement);

/** @type {Connector[]} */
let connectors = [];
/** @type {Swap | null} */
let pending = null;

/**
 * @param {State} state
 * @param {number} askedAt
 */
export async function showSwapForm(state, askedAt) {
  await refreshModules(state.connectors);
  const changed = state.connectors.find((now) => connectors.some((it) => it.name === now.name && !isSame(it, now)));
  connectors = state.connectors;
  if (pending === null && changed) report(`changed from elsewhere: ${changed.name} now runs ${setting(changed)}`, "pending");
  if (pending !== null && askedAt > pending.endedAt) conclude(pending);

  const names = connectors.map(({ name }) => name);
  if (String([...connectorChoice.options].map(({ value }) => value)) !== String(names)) {
    connectorChoice.replaceChildren(...names.map((name) => new Option(name, name)));
  }
  const chosen = chosenConnector();
  if (chosen) follow(chosen);
  fields.disabled = !state.can_swap || chosen === undefined;
  const present = chosen ? `Now ${setting(chosen)}` : "There is no sync connector";
  setText(note, state.can_swap ? present : `${present} · only the host can swap`);
}

function chosenConnector() {
  return connectors.find(({ name }) => name === connectorChoice.value);
}

/** @param {Connector} connector */
function setting({ module, interval_ms }) {
  return `${module}, every ${interval_ms} ms`;
}

/**
 * @param {Connector} one
 * @param {Connector} other
 */
function isSame(one, other) {
  return setting(one) === setting(other);
}

/**
 * A field's `defaultValue` is the node's value, as the page last knew it.
 * @param {HTMLInputElement} input
 */
function isEdited(input) {
  return input.value !== input.defaultValue;
}

/** @param {Connector} connector */
function follow(connector) {
  offerModules(connector);
  for (const [input, text] of /** @type {const} */ ([[moduleRon, connector.module], [interval, `${connector.interval_ms} ms`]])) {
    if (!isEdited(input) && input.value !== text) input.value = text;
    if (input.defaultValue !== text) input.defaultValue = text;
  }
  showTypedModuleInMenu();
}

function showTypedModuleInMenu() {
  const name = moduleName(moduleRon.value);
  if (moduleChoice.value !== name) moduleChoice.value = name;
}

/**
 * Milliseconds, from a number with or without a unit. It is NaN for anything else.
 * @param {string} text
 */
function parseInterval(text) {
  const [, number, unit] = /^(\d+\.?\d*|\.\d+)\s*(ms|s)?$/.exec(text.trim().toLowerCase()) ?? [];
  return Number(unit === "s" ? `${number}e3` : number);
}

/** @param {SubmitEvent} event */
async function submit(event) {
  event.preventDefault();
  const before = chosenConnector();
  if (pending !== null || before === undefined) return;
  const interval_ms = isEdited(interval) && interval.value.trim() !== "" ? parseInterval(interval.value) : null;
  if (Number.isNaN(interval_ms)) return report("give the interval as in `50 ms` or `0.5 s`", "failed");

  const typed = [moduleRon, interval].map((input) => /** @type {[HTMLInputElement, string]} */ ([input, input.value]));
  /** @type {Swap} */
  const swap = { before, typed, endedAt: Infinity, isConfirmed: false };
  pending = swap;
  report("pending: the host has not confirmed the swap yet. It may still take effect", "pending");
  try {
    await sendSwap({ connector: before.name, module: moduleRon.value, interval_ms });
    swap.isConfirmed = true;
  } catch (error) {
    // After any other failure, it is unknown whether the host got the request.
    if (error instanceof HttpError && error.status < 500) {
      pending = null;
      report(error.message, "failed");
    }
  }
  swap.endedAt = performance.now();
}

/**
 * Reports what the node really runs after a swap, whatever was typed.
 * @param {Swap} swap
 */
function conclude({ before, typed, isConfirmed }) {
  pending = null;
  const now = connectors.find(({ name }) => name === before.name) ?? before;
  if (!isConfirmed && isSame(before, now)) {
    return report(`the host did not take the swap: ${now.name} still runs ${setting(now)}`, "failed");
  }
  report(`${isConfirmed ? `swapped ${now.name} to` : `unconfirmed, but ${now.name} now runs`} ${setting(now)}`);
  for (const [input, text] of typed) {
    if (input.value === text) input.value = input.defaultValue;
  }
}

/**
 * @param {string} message
 * @param {"" | "pending" | "failed"} look
 */
function report(message, look = "") {
  outcome.replaceChildren(...sentence(message));
  outcome.className = look;
}

byId("swap", HTMLFormElement).addEventListener("submit", submit);
connectorChoice.addEventListener("change", () => {
  for (const input of [moduleRon, interval]) input.value = input.defaultValue;
  if (pending === null) outcome.replaceChildren();
  const chosen = chosenConnector();
  if (chosen) follow(chosen);
});
moduleChoice.addEventListener("change", () => (moduleRon.value = withDefaults(moduleChoice.value)));
moduleRon.addEventListener("input", showTypedModuleInMenu);

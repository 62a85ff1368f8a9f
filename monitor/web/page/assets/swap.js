// The form that swaps a connector's module.

/** @import { Connector, Module, State } from "./api.js" */
import { Refusal, fetchModules, sendSwap } from "./api.js";
import { byId, setText } from "./dom.js";

const form = byId("swap", HTMLFormElement);
const fields = byId("swap-fields", HTMLFieldSetElement);
const connectorChoice = byId("connector", HTMLSelectElement);
const moduleChoice = byId("module-name", HTMLSelectElement);
const moduleRon = byId("module", HTMLInputElement);
const interval = byId("interval", HTMLInputElement);
const outcome = byId("swap-outcome", HTMLOutputElement);
const note = byId("swap-note", HTMLElement);

/** @type {Module[]} */
let modules = [];
/** @type {Connector[]} */
let connectors = [];
/** Whether the form holds the user's own words, which no poll may replace. */
let isEdited = false;
let isSwapping = false;

/** @param {State} state */
export async function showSwapForm(state) {
  if (modules.length === 0) modules = await fetchModules();
  const before = JSON.stringify(chosenConnector());
  connectors = state.connectors;
  offer(moduleChoice, modules);
  offer(connectorChoice, connectors);
  const chosen = chosenConnector();
  if (!isEdited && JSON.stringify(chosen) !== before) fillFromConnector();
  fields.disabled = !state.can_swap || chosen === undefined;
  const present = chosen ? `Now ${chosen.module}, at ${chosen.interval_ms} ms` : "There is no sync connector";
  setText(note, state.can_swap ? present : `${present} · only the host can swap`);
}

function chosenConnector() {
  return connectors.find(({ name }) => name === connectorChoice.value);
}

/**
 * Leaves the list alone unless it has changed, since it may be open.
 * @param {HTMLSelectElement} select
 * @param {{ name: string }[]} choices
 */
function offer(select, choices) {
  if (select.length === choices.length && choices.every(({ name }, at) => select.options[at].value === name)) return;
  select.replaceChildren(...choices.map(({ name }) => new Option(name, name)));
}

function fillFromConnector() {
  const connector = chosenConnector();
  moduleRon.value = connector?.module ?? "";
  interval.value = String(connector?.interval_ms ?? "");
  chooseTypedModule();
  isEdited = false;
}

function chooseTypedModule() {
  moduleChoice.value = moduleRon.value.split("(")[0].trim();
}

/** Spells the chosen module out with its defaults, and leaves a gap for each parameter that has none. */
function typeChosenModule() {
  const { name, parameters } = modules[moduleChoice.selectedIndex];
  const spelt = parameters.map((parameter) => `${parameter.name}: ${parameter.default ?? ""}`);
  moduleRon.value = spelt.length === 0 ? name : `${name}(${spelt.join(", ")})`;
}

/** @param {SubmitEvent} event */
async function submit(event) {
  event.preventDefault();
  if (isSwapping) return;
  const [connector, module] = [connectorChoice.value, moduleRon.value];
  isSwapping = true;
  report("Swapping…");
  try {
    await sendSwap({ connector, module, interval_ms: interval.value === "" ? null : interval.valueAsNumber });
    isEdited = moduleRon.value !== module;
    report(`Swapped ${connector} to ${module}.`);
  } catch (error) {
    report(error instanceof Refusal ? error.message : "The node did not answer.", "failed");
  } finally {
    isSwapping = false;
  }
}

/**
 * @param {string} text
 * @param {string} look
 */
function report(text, look = "") {
  outcome.textContent = text;
  outcome.className = look;
}

form.addEventListener("input", () => (isEdited = true));
form.addEventListener("submit", submit);
connectorChoice.addEventListener("change", fillFromConnector);
moduleChoice.addEventListener("change", typeChosenModule);
moduleRon.addEventListener("input", chooseTypedModule);

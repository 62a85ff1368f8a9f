// The swap form's menu of the modules that fit a connector, and the list of why the others do not.

/** @import { Connector, Module } from "./api.js" */
import { fetchModules } from "./api.js";
import { byId, element, sentence, setText } from "./dom.js";
import { counted } from "./format.js";

const menu = byId("module-name", HTMLSelectElement);
const misfits = byId("misfits", HTMLDetailsElement);

/** @type {Module[]} */
let modules = [];
let fetchedFor = "";
let offeredFor = "";

/**
 * Fetches the modules again if the plan has changed, since the plan decides which of them fit.
 * @param {Connector[]} connectors
 */
export async function refreshModules(connectors) {
  const plan = JSON.stringify(connectors);
  if (plan === fetchedFor) return;
  modules = await fetchModules();
  [fetchedFor, offeredFor] = [plan, ""];
}

/**
 * Leaves the menu alone unless it has changed, since it may be open.
 * @param {Connector} connector
 */
export function offerModules({ name: connector, module: running }) {
  if (offeredFor === connector) return;
  offeredFor = connector;
  /** @type {Map<string, string[]>} */
  const namesByReason = new Map();
  menu.replaceChildren();
  for (const { name, misfits: reasons } of modules) {
    if (!Object.hasOwn(reasons, connector) || name === moduleName(running)) {
      menu.add(new Option(name, name));
    } else {
      // Modules share a line where their reasons differ only in their own names.
      const reason = reasons[connector].replace(new RegExp(`\`?\\b${name}\\b\`?`, "g"), "it");
      namesByReason.set(reason, [...(namesByReason.get(reason) ?? []), name]);
    }
  }
  const count = modules.length - menu.length;
  misfits.hidden = count === 0;
  setText(byId("misfits-title", HTMLElement), `${counted(count, "module does", "modules do")} not fit ${connector}`);
  const entries = [...namesByReason].map(([reason, names]) =>
    [element("dt", {}, names.join(", ")), element("dd", {}, ...sentence(reason))]);
  byId("misfits-list", HTMLElement).replaceChildren(...entries.flat());
}

/** @param {string} ron */
export function moduleName(ron) {
  return ron.split("(")[0].trim();
}

/**
 * A module with its defaults spelt out, and a gap for each parameter that has none.
 * @param {string} name
 */
export function withDefaults(name) {
  const parameters = modules.find((module) => module.name === name)?.parameters ?? [];
  const spelt = parameters.map((parameter) => `${parameter.name}: ${parameter.default ?? ""}`);
  return spelt.length === 0 ? name : `${name}(${spelt.join(", ")})`;
}

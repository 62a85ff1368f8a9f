// A menu of modules for each sync connector.

/** @import { ConnectorPanel } from "./api.js" */
import { byId, element, sentence } from "../assets/dom.js";
import { send } from "./api.js";

const errorOutput = byId("complaint", HTMLOutputElement);

/** @type {HTMLSelectElement[]} */
const selects = [];
/** A panel that was asked for before this time would put a menu back to the old module. */
let settledAt = 0;

/**
 * @param {ConnectorPanel[]} menus
 * @param {number} askedAt
 */
export function showModules(menus, askedAt) {
  if (askedAt < settledAt) return;
  menus.forEach((menu, place) => {
    const select = (selects[place] ??= addMenu(menu));
    // Another client of the API may have chosen a module with parameters, which the menu does not list.
    const isListed = [...select.options].some(({ value }) => value === menu.module);
    if (!isListed) select.add(new Option(menu.module, menu.module));
    // An open menu must not be reset under the pointer, so it is only updated when the game's module changes.
    if (select.dataset.module !== menu.module) select.value = select.dataset.module = menu.module;
  });
}

/** @param {ConnectorPanel} menu */
function addMenu({ name, modules }) {
  const select = Object.assign(document.createElement("select"), { name });
  select.append(...modules.map((module) => new Option(module, module)));
  select.addEventListener("change", async () => {
    settledAt = Infinity;
    const error = await send("swap", { connector: name, module: select.value }).catch((/** @type {Error} */ it) => it);
    errorOutput.replaceChildren(...(error ? sentence(error.message) : []));
    errorOutput.hidden = !error;
    select.dataset.module = "";
    settledAt = performance.now();
  });
  byId("modules", HTMLElement).append(element("label", {}, name, select));
  return select;
}

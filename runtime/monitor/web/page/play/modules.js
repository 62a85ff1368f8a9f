// A menu of modules for each sync connector.

/** @import { Menu } from "./api.js" */
import { byId, element, sentence } from "../assets/dom.js";
import { send } from "./api.js";

const complaint = byId("complaint", HTMLOutputElement);

/** @type {HTMLSelectElement[]} */
const selects = [];
/** A panel that was asked for before this time would put a menu back to the old module. */
let settledAt = 0;

/**
 * @param {Menu[]} menus
 * @param {number} askedAt
 */
export function showModules(menus, askedAt) {
  if (askedAt < settledAt) return;
  menus.forEach((menu, place) => {
    const select = (selects[place] ??= addMenu(menu));
    // Another client of the routes may have chosen one with parameters.
    const isListed = [...select.options].some(({ value }) => value === menu.module);
    if (!isListed) select.add(new Option(menu.module, menu.module));
    // An open menu must not be set back under the pointer, so only a change in the game is put to it.
    if (select.dataset.module !== menu.module) select.value = select.dataset.module = menu.module;
  });
}

/** @param {Menu} menu */
function addMenu({ name, modules }) {
  const select = Object.assign(document.createElement("select"), { name });
  select.append(...modules.map((module) => new Option(module, module)));
  select.addEventListener("change", async () => {
    settledAt = Infinity;
    const error = await send("swap", { connector: name, module: select.value }).catch((/** @type {Error} */ it) => it);
    complaint.replaceChildren(...(error ? sentence(error.message) : []));
    complaint.hidden = !error;
    select.dataset.module = "";
    settledAt = performance.now();
  });
  byId("modules", HTMLElement).append(element("label", {}, name, select));
  return select;
}

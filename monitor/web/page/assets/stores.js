// Each store's entities, as a table with pages.

/** @import { Field, Store } from "./api.js" */
import { cellText, isNumeric } from "./cells.js";
import { byId, element, fillTable, setText } from "./dom.js";
import { counted, whole } from "./format.js";

const PAGE_ROWS = 50;

const container = byId("stores", HTMLElement);

/** @type {Map<string, StoreCard>} */
let cards = new Map();

/** @param {Store[]} stores */
export function showStores(stores) {
  // A swap can add or remove a node's copy, and a node that restarts can have other types.
  const keyOf = (/** @type {Store} */ store) => JSON.stringify([store.name, store.fields]);
  const before = cards;
  cards = new Map();
  for (const store of stores) {
    const card = before.get(keyOf(store)) ?? new StoreCard(store);
    card.show(store);
    cards.set(keyOf(store), card);
  }
  const sections = [...cards.values()].map((card) => card.section);
  const isInPlace = sections.every((section, place) => container.children[place] === section);
  if (!isInPlace || cards.size !== before.size) container.replaceChildren(...sections);
}

class StoreCard {
  #store;
  #page = 0;
  #note = element("span", { className: "note" });
  #range = element("span", { className: "note" });
  #previous = element("button", { onclick: () => this.#turn(-1) }, "Previous");
  #next = element("button", { onclick: () => this.#turn(1) }, "Next");
  #pager = element("div", { className: "tools" }, this.#range, this.#previous, this.#next);
  #body = element("tbody");

  /** @param {Store} store */
  constructor(store) {
    this.#store = store;
    const headings = [{ name: "Entity", kind: "" }, { name: "Owner", kind: "" }, ...store.fields].map(heading);
    const table = element("table", {}, element("thead", {}, element("tr", {}, ...headings)), this.#body);
    this.section = element(
      "section",
      { className: "card" },
      element("header", {}, element("h2", {}, store.name), this.#note, this.#pager),
      element("div", { className: "scrolls", tabIndex: 0, role: "group", ariaLabel: store.name }, table),
    );
  }

  /** @param {Store} store */
  show(store) {
    this.#store = store;
    const lastPage = Math.max(0, Math.ceil(store.rows.length / PAGE_ROWS) - 1);
    this.#page = Math.max(0, Math.min(this.#page, lastPage));
    const first = this.#page * PAGE_ROWS;
    const rows = store.rows.slice(first, first + PAGE_ROWS);
    const kinds = store.fields.map((field) => field.kind);
    const texts = rows.map((row) => [row.id, row.owner, ...kinds.map((kind, at) => cellText(row.values[at], kind))]);
    fillTable(this.#body, texts, [false, false, ...kinds.map(isNumeric)]);

    setText(this.#note, summary(store));
    setText(this.#range, `${whole(first + 1)}–${whole(first + rows.length)}`);
    this.#pager.hidden = lastPage === 0;
    // A button that is really disabled would drop the keyboard's focus.
    this.#previous.ariaDisabled = String(this.#page === 0);
    this.#next.ariaDisabled = String(this.#page === lastPage);
  }

  /** @param {number} pages */
  #turn(pages) {
    // A selection would hold the old page in place.
    getSelection()?.removeAllRanges();
    this.#page += pages;
    this.show(this.#store);
  }
}

/** @param {Field} field */
function heading({ name, kind }) {
  return element("th", { scope: "col", className: isNumeric(kind) ? "number" : "" }, name, element("small", {}, kind));
}

/** @param {Store} store */
function summary({ type, connector, entities, rows }) {
  const part = rows.length < entities ? `${whole(rows.length)} of ` : "";
  const sharing = connector === null ? "not synchronized" : `on the connector ${connector}`;
  return `${part}${counted(entities, "entity", "entities")} of type ${type} · ${sharing}`;
}

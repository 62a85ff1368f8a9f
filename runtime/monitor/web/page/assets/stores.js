// Each store's entities, as a table with pages. The node searches and sorts, since a store may be too large to send.

/** @import { Field, Found, Store } from "./api.js" */
import { HttpError, fetchEntities } from "./api.js";
import { cellText, isNumeric } from "./cells.js";
import { byId, element, setText } from "./dom.js";
import { onSearchChange, searchText } from "./finder.js";
import { counted, whole } from "./format.js";
import { fillTable } from "./table.js";

const container = byId("stores", HTMLElement);

/** @type {Map<string, StoreCard>} */
let cards = new Map();

/** @param {Store[]} stores */
export async function showStores(stores) {
  // A swap can add or remove a node's copy, and a node that restarts can have other types.
  const keyOf = (/** @type {Store} */ store) => JSON.stringify([store.name, store.fields]);
  const before = cards;
  cards = new Map();
  for (const store of stores) {
    const card = before.get(keyOf(store)) ?? new StoreCard(store);
    card.store = store;
    cards.set(keyOf(store), card);
  }
  const sections = [...cards.values()].map((card) => card.section);
  const isInPlace = sections.every((section, place) => container.children[place] === section);
  if (!isInPlace || cards.size !== before.size) container.replaceChildren(...sections);
  await Promise.all([...cards.values()].map((card) => card.refresh()));
}

/**
 * Whether an entity is in its store's table now.
 * @param {string} store
 * @param {string} id
 */
export function isListed(store, id) {
  return [...cards.values()].some((card) => card.store.name === store && card.ids.has(id));
}

onSearchChange(() => {
  for (const card of cards.values()) card.turnTo(0);
});

class StoreCard {
  /** @type {Set<string>} */
  ids = new Set();
  #order = { sort: 0, descending: false };
  #page = 0;
  #requests = 0;
  #note = element("span", { className: "note" });
  #range = element("span", { className: "note" });
  #previous = element("button", { onclick: () => this.turnTo(this.#page - 1) }, "Previous");
  #next = element("button", { onclick: () => this.turnTo(this.#page + 1) }, "Next");
  #pager = element("div", { className: "tools", hidden: true }, this.#range, this.#previous, this.#next);
  #headings;
  #body = element("tbody");

  /** @param {Store} store */
  constructor(store) {
    this.store = store;
    const columns = [{ name: "Entity", kind: "" }, { name: "Owner", kind: "" }, ...store.fields];
    this.#headings = columns.map((field, column) => heading(field, () => this.#sortBy(column)));
    this.#headings[0].ariaSort = "ascending";
    const table = element("table", {}, element("thead", {}, element("tr", {}, ...this.#headings)), this.#body);
    this.section = element(
      "section",
      { className: "card" },
      element("header", {}, element("h2", {}, store.name), this.#note, this.#pager),
      element("div", { className: "scrolls", tabIndex: 0, role: "group", ariaLabel: store.name }, table),
    );
  }

  async refresh() {
    const [request, find] = [++this.#requests, searchText()];
    try {
      const found = await fetchEntities({ store: this.store.name, find, ...this.#order, page: this.#page });
      if (request === this.#requests) this.#show(found, find);
    } catch (error) {
      // A swap has removed this copy since the last poll, and the next poll removes its card.
      if (!(error instanceof HttpError && error.status === 422)) throw error;
    }
  }

  /** @param {number} page */
  turnTo(page) {
    this.#page = Math.max(page, 0);
    // An error is ignored here, since the next poll fails too and reports it.
    this.refresh().catch(() => {});
  }

  /** @param {number} column */
  #sortBy(column) {
    this.#order = { sort: column, descending: column === this.#order.sort && !this.#order.descending };
    for (const it of this.#headings) it.ariaSort = null;
    this.#headings[column].ariaSort = this.#order.descending ? "descending" : "ascending";
    this.turnTo(0);
  }

  /**
   * @param {Found} found
   * @param {string} find
   */
  #show({ matches, page, page_rows, rows }, find) {
    [this.#page, this.ids] = [page, new Set(rows.map((row) => row.id))];
    const kinds = this.store.fields.map((field) => field.kind);
    const texts = rows.map(({ id, owner, values }) =>
      ({ key: id, cells: [id, owner, ...kinds.map((kind, at) => cellText(values[at], kind))] }));
    fillTable(this.#body, texts, [false, false, ...kinds.map(isNumeric)]);

    const first = page * page_rows;
    setText(this.#note, (find === "" ? "" : `${whole(matches)} found among `) + summary(this.store));
    setText(this.#range, `${whole(first + 1)}–${whole(first + rows.length)}`);
    this.#pager.hidden = matches <= page_rows;
    // A button with the `disabled` attribute would lose the keyboard's focus, so these only use ARIA.
    this.#previous.ariaDisabled = String(page === 0);
    this.#next.ariaDisabled = String(first + rows.length >= matches);
  }
}

/**
 * @param {Field} field
 * @param {() => void} sort
 */
function heading({ name, kind }, sort) {
  const button = element("button", { className: "plain", title: "Sort by this", onclick: sort }, name);
  return element("th", { scope: "col", className: isNumeric(kind) ? "number" : "" }, button, element("small", {}, kind));
}

/** @param {Store} store */
function summary({ type, connector, entities }) {
  const sharing = connector === null ? "not synchronized" : `on the connector ${connector}`;
  return `${counted(entities, "entity", "entities")} of type ${type} · ${sharing}`;
}

// The masters of each connector that has several, oldest first. Only the host lists them.

/** @import { Grid, Master, State } from "./api.js" */
import { byId, element, setText } from "./dom.js";
import { counted, ranges, rate, whole } from "./format.js";
import { fringeZone } from "./grid.js";
import { cancelDrainUnlessAmong, confirmDrain, offerWorkspaces } from "./scaling.js";
import { tintOf } from "./tints.js";

const MAX_RANGES = 8;

const card = byId("servers-card", HTMLElement);
const list = byId("servers-list", HTMLElement);
const body = byId("servers", HTMLTableSectionElement);
const note = byId("servers-note", HTMLElement);

/** @type {Map<string, ServerRow>} */
let rows = new Map();

/** @param {State} state */
export function showServers({ masters, connectors, can_add }) {
  card.hidden = masters.length === 0;
  offerWorkspaces(can_add);
  cancelDrainUnlessAmong(masters.map(({ server }) => server));
  const before = rows;
  rows = new Map();
  for (const { name, zones: grid } of connectors) {
    const own = masters.filter(({ connector }) => connector === name);
    const highestLoad = Math.max(...own.map(({ load }) => load));
    for (const master of own) {
      const key = JSON.stringify([name, master.name, master.server]);
      const row = before.get(key) ?? new ServerRow(master);
      row.show(master, grid, highestLoad);
      rows.set(key, row);
    }
  }
  placeRows([...rows.values()].map((row) => row.element));
  setText(note, summary(masters));
}

/**
 * Leaves in place the rows that stay, since moving a row would take the keyboard's focus from its button.
 * @param {HTMLTableRowElement[]} wanted
 */
function placeRows(wanted) {
  const kept = new Set(wanted);
  for (const row of [...body.rows].filter((it) => !kept.has(it))) {
    if (row.contains(document.activeElement)) list.focus({ preventScroll: true });
    row.remove();
  }
  wanted.forEach((row, place) => {
    if (body.rows[place] !== row) body.insertBefore(row, body.rows[place] ?? null);
  });
}

class ServerRow {
  #swatch = element("span", { className: "swatch" });
  #zones = element("td", { className: "zones" });
  #load = element("span");
  #bar = element("span");
  #state = element("td");
  #drain = element("button", {}, "Drain");

  /** @param {Master} master */
  constructor({ name, connector, server }) {
    if (server !== null) {
      this.#drain.ariaLabel = `Drain ${name}`;
      this.#drain.onclick = () => this.#drain.ariaDisabled === "true" || confirmDrain(server);
    }
    this.element = element(
      "tr",
      {},
      element("td", { title: name }, this.#swatch, name),
      element("td", { title: connector }, connector),
      this.#zones,
      element("td", { className: "number" }, this.#load, element("span", { className: "bar" }, this.#bar)),
      this.#state,
      element("td", { className: "number" }, server === null ? "" : this.#drain),
    );
    this.element.cells[0].dataset.connector = connector;
  }

  /**
   * @param {Master} master
   * @param {Grid | null} grid
   * @param {number} highestLoad
   */
  show(master, grid, highestLoad) {
    const { zones, load, draining, drained } = master;
    this.#swatch.style.background = this.#bar.style.background = tintOf(master);
    this.#bar.style.width = `${highestLoad > 0 ? (100 * load) / highestLoad : 0}%`;
    setText(this.#zones, describeZones(zones, grid));
    setText(this.#load, rate(load));
    setText(this.#state, drained ? "Drained" : draining ? "Draining" : "Serving");
    this.#state.className = draining ? "draining" : "";
    // A button with the `disabled` attribute would lose the keyboard's focus, so this only uses ARIA.
    this.#drain.ariaDisabled = String(draining);
  }
}

/**
 * @param {number[]} zones
 * @param {Grid | null} grid
 */
function describeZones(zones, grid) {
  if (zones.length === 0) return "None";
  if (grid === null) return "Whole world";
  const cells = zones.filter((zone) => zone !== fringeZone(grid));
  return [ranges(cells, MAX_RANGES), cells.length < zones.length ? "fringe" : ""].filter(Boolean).join(", ");
}

/** @param {Master[]} masters */
function summary(masters) {
  // A server is listed once for each of its connectors.
  const count = (/** @type {Master[]} */ some) => new Set(some.map(({ name }) => name)).size;
  const draining = count(masters.filter((master) => master.draining && !master.drained));
  return counted(count(masters), "server") + (draining > 0 ? `, ${whole(draining)} draining` : "");
}

// The counts of the player's verdicts, on each sync connector that has rules.

/** @import { ConnectorPanel } from "./api.js" */
import { byId } from "../assets/dom.js";
import { whole } from "../assets/format.js";
import { fillTable } from "../assets/table.js";

const NUMERIC = [false, true, true, true, true];

/** @param {ConnectorPanel[]} menus */
export function showScores(menus) {
  const rows = menus.flatMap(({ name, score }) =>
    score ? [{ key: name, cells: [name, ...[score.won, score.lost, score.refused, score.overturned].map(whole)] }] : []);
  byId("scores-card", HTMLElement).hidden = rows.length === 0;
  fillTable(byId("scores", HTMLTableSectionElement), rows, NUMERIC);
}

// For each sync connector, the first entities of the player's last read.

/** @import { Layer } from "./api.js" */
import { cellText, isNumeric } from "../assets/cells.js";
import { byId, element, setText } from "../assets/dom.js";
import { counted } from "../assets/format.js";
import { fillTable } from "../assets/table.js";

const MAX_ROWS = 8;
const POSITION = ["x", "y"].map((name) => ({ name, kind: "Scalar" }));

/** @type {ReturnType<typeof addCard>[]} */
const cards = [];

/** @param {Layer[]} layers */
export function showTables(layers) {
  layers.forEach((layer, place) => {
    const { count, body, numeric } = (cards[place] ??= addCard(layer));
    const rows = layer.shown.slice(0, MAX_ROWS).map((figure) => ({
      key: figure.id,
      cells: [
        figure.is_steered ? "You" : figure.owner,
        ...(layer.has_positions ? figure.at.map((part) => part.toFixed(1)) : []),
        ...figure.values.map((value, field) => cellText(value, layer.fields[field].kind)),
      ],
    }));
    fillTable(body, rows, numeric);
    const first = rows.length < layer.entities ? `the first ${rows.length} of ` : "";
    setText(count, first + counted(layer.entities, "entity", "entities"));
  });
}

/** @param {Layer} layer */
function addCard({ name, has_positions, fields }) {
  const columns = [{ name: "owner", kind: "Text" }, ...(has_positions ? POSITION : []), ...fields];
  const numeric = columns.map(({ kind }) => isNumeric(kind));
  const headings = columns.map((it, place) => element("th", { className: numeric[place] ? "number" : "" }, it.name));
  const count = element("span", { className: "note" });
  const body = element("tbody");
  const table = element("table", {}, element("thead", {}, element("tr", {}, ...headings)), body);
  const header = element("header", {}, element("h2", {}, name), count);
  const card = element("section", { className: "card" }, header, element("div", { className: "sideways" }, table));
  byId("tables", HTMLElement).append(card);
  return { count, body, numeric };
}

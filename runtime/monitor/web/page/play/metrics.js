// The table of metrics: a row for each, and a column for each sync connector.

/** @import { Dial, Menu, Panel } from "./api.js" */
import { byId, element, setText } from "../assets/dom.js";

/** Those that a player feels. The rest are shown on request. */
const FOREMOST = [
  "feedback_ms", "fidelity", "warps_hz", "stall_ms", "rollbacks_hz", "disagreement", "success", "wire_bytes_per_s",
];

const table = byId("metrics", HTMLTableElement);
const figure = new Intl.NumberFormat("en", { maximumSignificantDigits: 3 });

/** @param {Panel} panel */
export function showMetrics({ connectors, window_s }) {
  setText(byId("metrics-note", HTMLElement), `last ${window_s} s`);
  if (table.rows.length === 0) build(connectors);
  for (const row of table.tBodies[0].rows) {
    connectors.forEach(({ metrics }, place) => {
      setText(row.cells[place + 1], textOf(metrics.find(({ name }) => name === row.dataset.metric)));
    });
  }
}

/** @param {Menu[]} connectors */
function build(connectors) {
  const dials = new Map(connectors.flatMap(({ metrics }) => metrics).map((dial) => [dial.name, dial]));
  const rank = (/** @type {Dial} */ { name }) => (FOREMOST.includes(name) ? FOREMOST.indexOf(name) : FOREMOST.length);
  const rows = [...dials.values()].sort((a, b) => rank(a) - rank(b)).map(({ name, label, unit, about }) => {
    const caption = element("small", {}, unit === "share" ? name : `${name} · ${unit}`);
    const heading = element("th", { scope: "row", title: about }, label, caption);
    const cells = connectors.map(() => element("td", { className: "number" }));
    const row = element("tr", { className: FOREMOST.includes(name) ? "" : "further" }, heading, ...cells);
    row.dataset.metric = name;
    return row;
  });
  const headings = connectors.map(({ name }) => element("th", { scope: "col", className: "number" }, name));
  table.append(element("thead", {}, element("tr", {}, element("td"), ...headings)), element("tbody", {}, ...rows));
}

/** @param {Dial | undefined} dial */
function textOf(dial) {
  if (dial === undefined) return "";
  if (dial.value === null) return "–";
  return dial.unit === "share" ? `${Math.round(dial.value * 100)}%` : figure.format(Number(dial.value.toFixed(2)));
}

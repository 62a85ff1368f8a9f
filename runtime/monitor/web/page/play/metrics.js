// The table of metrics: a row for each, and a column for each sync connector.

/** @import { MetricReading, ConnectorPanel, Panel } from "./api.js" */
import { byId, element, setText } from "../assets/dom.js";

/** The metrics that a player feels. The rest are shown on request. */
const MAIN_METRICS = [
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

/** @param {ConnectorPanel[]} connectors */
function build(connectors) {
  const readings = new Map(connectors.flatMap(({ metrics }) => metrics).map((reading) => [reading.name, reading]));
  const rank = (/** @type {MetricReading} */ { name }) => (MAIN_METRICS.includes(name) ? MAIN_METRICS.indexOf(name) : MAIN_METRICS.length);
  const rows = [...readings.values()].sort((a, b) => rank(a) - rank(b)).map(({ name, label, unit, about }) => {
    const caption = element("small", {}, unit === "share" ? name : `${name} · ${unit}`);
    const heading = element("th", { scope: "row", title: about }, label, caption);
    const cells = connectors.map(() => element("td", { className: "number" }));
    const row = element("tr", { className: MAIN_METRICS.includes(name) ? "" : "further" }, heading, ...cells);
    row.dataset.metric = name;
    return row;
  });
  const headings = connectors.map(({ name }) => element("th", { scope: "col", className: "number" }, name));
  table.append(element("thead", {}, element("tr", {}, element("td"), ...headings)), element("tbody", {}, ...rows));
}

/** @param {MetricReading | undefined} reading */
function textOf(reading) {
  if (reading === undefined) return "";
  if (reading.value === null) return "–";
  return reading.unit === "share" ? `${Math.round(reading.value * 100)}%` : figure.format(Number(reading.value.toFixed(2)));
}

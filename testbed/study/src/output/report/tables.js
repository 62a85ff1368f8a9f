// Adds a filter to each long table, and labels each cell with its column's header for the card layout of narrow
// screens.

import { element } from "./dom.js";

/** A table with more rows than this gets a filter. */
const FEW_ROWS = 8;
/** A name with more letters than this may wrap anywhere, so that it does not push the verdict out of view. */
const LONG_NAME = 14;

/**
 * The words and numbers of a text, in lower case.
 * @param {string} text
 * @returns {string[]}
 */
function wordsOf(text) {
  return text.toLowerCase().match(/[\p{L}\p{N}_]+(?:\.\d+)?/gu) ?? [];
}

/**
 * Whether a search term matches a row. A word matches by prefix, but a number must match whole, so 50 does not find 500.
 * @param {string} wanted
 * @param {string[]} words
 */
function isAmong(wanted, words) {
  return Number.isNaN(Number(wanted)) ? words.some((word) => word.startsWith(wanted)) : words.includes(wanted);
}

/**
 * Creates the controls that hide the rows whose names or verdict do not match.
 * @param {HTMLTableRowElement[]} rows
 * @param {number} leftOut How many more rows the table's CSV file has.
 */
function filterFor(rows, leftOut) {
  const entries = rows.map((row) => ({
    row,
    words: wordsOf(Array.from(row.querySelectorAll("th, .verdict"), (cell) => cell.textContent).join(" ")),
    verdict: row.querySelector(".verdict")?.textContent ?? "",
  }));
  const search = Object.assign(element("input", ""), {
    type: "search",
    placeholder: "Scheme, network or value",
    ariaLabel: "Filter the rows",
    autocomplete: "off",
  });
  const verdicts = [...new Set(entries.map(({ verdict }) => verdict))].sort().map((verdict) => new Option(verdict));
  const choice = element("select", "", new Option("Any verdict", ""), ...verdicts);
  Object.assign(choice, { ariaLabel: "Verdict", autocomplete: "off", hidden: verdicts.length < 2 });
  const count = element("output", "note");
  const cut = leftOut > 0 ? `. The filter does not see the ${leftOut} that are only in the CSV file` : "";

  const apply = () => {
    const wanted = wordsOf(search.value);
    for (const { row, words, verdict } of entries) {
      row.hidden = !wanted.every((word) => isAmong(word, words)) || (choice.value !== "" && verdict !== choice.value);
    }
    count.textContent = `${rows.filter((row) => !row.hidden).length} of ${rows.length + leftOut} rows${cut}`;
  };
  search.addEventListener("input", apply);
  choice.addEventListener("change", apply);
  apply();
  return element("div", "filter", search, choice, count);
}

for (const table of document.querySelectorAll("table")) {
  const [head, ...rows] = table.rows;
  const labels = Array.from(head.cells, (cell) => cell.textContent ?? "");
  for (const row of rows) {
    for (const [column, cell] of Array.from(row.cells).entries()) {
      cell.dataset.label = labels[column];
      cell.classList.toggle("verdict", labels[column] === "verdict");
      cell.classList.toggle("long", (cell.textContent ?? "").split(" ").some((word) => word.length > LONG_NAME));
    }
  }
  table.classList.add("labelled");
  if (rows.length > FEW_ROWS) table.parentElement?.before(filterFor(rows, Number(table.dataset.leftOut ?? 0)));
}

// Keeps a table current, without disturbing what the user has selected in it.

import { element } from "./dom.js";

/** @typedef {{ key: string, cells: string[], className?: string }} TableRow */

/**
 * Adds, removes and updates rows. Only a selected cell keeps its old text, and is then marked as paused.
 * @param {HTMLTableSectionElement} body
 * @param {TableRow[]} rows
 * @param {boolean[]} numeric Which columns are aligned as numbers.
 */
export function fillTable(body, rows, numeric) {
  const existing = new Map([...body.rows].map((row) => [row.dataset.key, row]));
  const wanted = rows.map(({ key, cells, className = "" }) => {
    const row = existing.get(key) ?? element("tr", {}, ...numeric.map((it) => element("td", { className: it ? "number" : "" })));
    existing.delete(key);
    row.dataset.key = key;
    row.className = className;
    cells.forEach((text, column) => fillCell(row.cells[column], text));
    return row;
  });
  for (const row of existing.values()) row.remove();
  if (wanted.every((row, place) => body.rows[place] === row)) return;
  // Moving a row would end a selection in it, so the other rows move around the selected one.
  const anchor = wanted.findIndex(isSelected);
  body.prepend(...wanted.slice(0, Math.max(anchor, 0)));
  body.append(...wanted.slice(anchor + 1));
}

/**
 * @param {HTMLTableCellElement} cell
 * @param {string} text
 */
function fillCell(cell, text) {
  const isOutdated = cell.textContent !== text;
  const isPaused = isOutdated && isSelected(cell);
  cell.classList.toggle("paused", isPaused);
  // The title shows what a narrow cell hides.
  if (isOutdated && !isPaused) cell.title = cell.textContent = text;
}

/** @param {Node} node */
function isSelected(node) {
  const selection = getSelection();
  return selection !== null && !selection.isCollapsed && selection.containsNode(node, true);
}

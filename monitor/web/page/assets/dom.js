// Changes the page in place, as text only, and without disturbing what the user has selected.

/**
 * The element with an id, which must be of that class.
 * @template {HTMLElement} T
 * @param {string} id
 * @param {new () => T} type
 * @returns {T}
 */
export function byId(id, type) {
  const found = document.getElementById(id);
  if (found instanceof type) return found;
  throw new Error(`the page has no ${type.name} #${id}`);
}

/**
 * A new element. Children that are strings become text.
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {Partial<HTMLElementTagNameMap[Tag]>} properties
 * @param {(Node | string)[]} children
 */
export function element(tag, properties = {}, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

/**
 * @param {Node} node
 * @param {string} text
 */
export function setText(node, text) {
  if (node.textContent !== text && !isSelected(node)) node.textContent = text;
}

/**
 * Makes a table show these rows, with the cells that it has already. It holds still while the user selects in it.
 * @param {HTMLTableSectionElement} body
 * @param {string[][]} rows
 * @param {boolean[]} numeric Which columns are aligned as numbers.
 */
export function fillTable(body, rows, numeric) {
  if (isSelected(body)) return;
  while (body.rows.length > rows.length) body.deleteRow(-1);
  rows.forEach((texts, place) => {
    const row = body.rows[place] ?? body.insertRow();
    texts.forEach((text, column) => {
      const cell = row.cells[column] ?? row.appendChild(element("td", { className: numeric[column] ? "number" : "" }));
      // The title shows what a narrow cell hides.
      if (cell.title !== text) cell.title = cell.textContent = text;
    });
  });
}

/** @param {Node} node */
function isSelected(node) {
  const selection = getSelection();
  return selection !== null && !selection.isCollapsed && selection.containsNode(node, true);
}

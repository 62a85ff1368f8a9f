// A field's value as the text of a table cell.

/** @import { Value } from "./api.js" */
import { whole } from "./format.js";

const NUMERIC_KINDS = ["Position", "Velocity", "Acceleration", "Rotation", "Angle", "Scalar", "Int"];

/** @param {string} kind */
export function isNumeric(kind) {
  return NUMERIC_KINDS.includes(kind);
}

/**
 * @param {Value} value
 * @param {string} kind Such as `Position` or `List(Enum)`.
 * @returns {string}
 */
export function cellText(value, kind) {
  if (value === null) return "–";
  if (Array.isArray(value)) return kind.startsWith("List(") ? listText(value, kind) : tupleText(value, kind);
  if (typeof value === "object") return `(${whole(value.length)} long) ${cellText(value.start, kind)}…`;
  if (typeof value === "number" && kind === "Angle") return `${real((value * 180) / Math.PI, 1)}°`;
  if (typeof value === "number" && kind === "Scalar") return String(Number(value.toPrecision(6)));
  // Quotes show an empty text, and keep a line break from making the row taller.
  return kind === "Text" ? JSON.stringify(value) : String(value);
}

/**
 * @param {Value[]} items
 * @param {string} kind
 */
function listText(items, kind) {
  const itemKind = kind.slice("List(".length, -1);
  return `[${items.map((item) => cellText(item, itemKind)).join(", ")}]`;
}

/**
 * A vector or a rotation. Most worlds are flat, so a z of zero is left out.
 * @param {Value[]} parts
 * @param {string} kind
 */
function tupleText(parts, kind) {
  const shown = parts.length === 3 && parts[2] === 0 ? parts.slice(0, 2) : parts;
  const decimals = kind === "Rotation" ? 3 : 2;
  return `(${shown.map((part) => (typeof part === "number" ? real(part, decimals) : "–")).join(", ")})`;
}

/**
 * @param {number} number
 * @param {number} decimals
 */
function real(number, decimals) {
  return Math.abs(number) < 1e9 ? number.toFixed(decimals) : number.toExponential(decimals);
}

// The geometry of a grid of zones, which must agree with `Zones` in runtime/cluster.

/** @import { Grid } from "./api.js" */

/**
 * The fringe's number, which follows those of the grid's cells.
 * @param {Grid} grid
 */
export function fringeZone({ columns, rows }) {
  return columns * rows;
}

/**
 * Where the columns (axis 0) or the rows (axis 1) begin, and where the last one ends.
 * @param {Grid} grid
 * @param {number} axis
 */
export function edges({ origin, area, columns, rows }, axis) {
  const cells = [columns, rows][axis];
  return Array.from({ length: cells + 1 }, (_, place) => origin[axis] + (area[axis] * place) / cells);
}

/**
 * The zone of a point on the grid's plane. The outer zones extend without end.
 * @param {Grid} grid
 * @param {number[]} point
 */
export function zoneAt(grid, point) {
  const cell = (/** @type {number} */ axis, offset = 0) => {
    const cells = [grid.columns, grid.rows][axis];
    const place = Math.floor(((point[axis] + offset - grid.origin[axis]) / grid.area[axis]) * cells);
    return Math.min(Math.max(place, 0), cells - 1);
  };
  const isInFringe = [0, 1].some((axis) => cell(axis, -grid.fringe) !== cell(axis, grid.fringe));
  return isInFringe ? fringeZone(grid) : cell(1) * grid.columns + cell(0);
}

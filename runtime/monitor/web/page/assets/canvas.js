// What the canvases share: sharp pixels, and the theme's colours.

/** @typedef {{ ctx: CanvasRenderingContext2D, width: number, height: number }} Surface Measured in CSS pixels. */

/**
 * Empties a canvas, and fits it to its box and to the screen's density.
 * @param {HTMLCanvasElement} canvas
 * @returns {Surface}
 */
export function clear(canvas) {
  const { clientWidth: width, clientHeight: height } = canvas;
  canvas.width = Math.round(width * devicePixelRatio);
  canvas.height = Math.round(height * devicePixelRatio);
  const ctx = canvas.getContext("2d");
  if (ctx === null) throw new Error("this browser cannot draw on a canvas");
  ctx.scale(devicePixelRatio, devicePixelRatio);
  ctx.font = "11px system-ui, sans-serif";
  return { ctx, width, height };
}

/** @param {string} name A variable of `theme.css`, without its dashes. */
export function colour(name) {
  return getComputedStyle(document.documentElement).getPropertyValue(`--${name}`);
}

/**
 * Strokes a line through points.
 * @param {CanvasRenderingContext2D} ctx
 * @param {number[][]} points
 */
export function strokeThrough(ctx, points) {
  ctx.beginPath();
  for (const [x, y] of points) ctx.lineTo(x, y);
  ctx.stroke();
}

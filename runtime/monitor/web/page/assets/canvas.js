// What the canvases share: sharp pixels, and the theme's colours.

/** @typedef {{ pen: CanvasRenderingContext2D, width: number, height: number }} Surface Measured in CSS pixels. */

/**
 * Empties a canvas, and fits it to its box and to the screen's density.
 * @param {HTMLCanvasElement} canvas
 * @returns {Surface}
 */
export function clear(canvas) {
  const { clientWidth: width, clientHeight: height } = canvas;
  canvas.width = Math.round(width * devicePixelRatio);
  canvas.height = Math.round(height * devicePixelRatio);
  const pen = canvas.getContext("2d");
  if (pen === null) throw new Error("this browser cannot draw on a canvas");
  pen.scale(devicePixelRatio, devicePixelRatio);
  pen.font = "11px system-ui, sans-serif";
  return { pen, width, height };
}

/** @param {string} name A variable of `theme.css`, without its dashes. */
export function colour(name) {
  return getComputedStyle(document.documentElement).getPropertyValue(`--${name}`);
}

/**
 * Strokes a line through points.
 * @param {CanvasRenderingContext2D} pen
 * @param {number[][]} points
 */
export function strokeThrough(pen, points) {
  pen.beginPath();
  for (const [x, y] of points) pen.lineTo(x, y);
  pen.stroke();
}

// Draws the world from above, on a canvas.

/** @typedef {{ x: number, y: number, span: number }} Camera The view's centre, and its width in steps. */

const FULL_SIZE_PX = 320;
const theme = getComputedStyle(document.documentElement);
export const [INK, TRUTH, RULE, WARP] = ["--ink", "--truth", "--rule", "--warp"].map((it) => theme.getPropertyValue(it));

/**
 * Clears a canvas, and sizes it to its box and to the screen's pixel density.
 * @param {HTMLCanvasElement} canvas
 */
export function clear(canvas) {
  const { clientWidth: width, clientHeight: height } = canvas;
  [canvas.width, canvas.height] = [Math.round(width * devicePixelRatio), Math.round(height * devicePixelRatio)];
  const context = canvas.getContext("2d");
  if (context === null) throw new Error("this browser cannot draw on a canvas");
  context.scale(devicePixelRatio, devicePixelRatio);
  return { context, width, height };
}

export class WorldCanvas {
  /**
   * @param {HTMLCanvasElement} canvas
   * @param {Camera} camera
   */
  constructor(canvas, camera) {
    const { context, width, height } = clear(canvas);
    this.context = context;
    this.camera = camera;
    /** Marks shrink on a phone, where they would hide a crowd. */
    this.zoom = Math.min(1, Math.sqrt(width / FULL_SIZE_PX));
    this.x = (/** @type {number} */ x) => width / 2 + ((x - camera.x) * width) / camera.span;
    this.y = (/** @type {number} */ y) => height / 2 - ((y - camera.y) * width) / camera.span;
  }

  /**
   * @param {number[][]} points
   * @param {string} colour
   * @param {number} width In pixels.
   */
  line(points, colour, width = 1) {
    this.context.beginPath();
    for (const [x, y] of points) this.context.lineTo(this.x(x), this.y(y));
    Object.assign(this.context, { strokeStyle: colour, lineWidth: width }).stroke();
  }

  /**
   * @param {number[]} point
   * @param {number} radius In pixels.
   * @param {string} colour
   * @param {number} [outline] The stroke width, to draw a ring rather than a disc.
   */
  circle([x, y], radius, colour, outline) {
    this.context.beginPath();
    this.context.arc(this.x(x), this.y(y), radius * this.zoom, 0, 2 * Math.PI);
    if (outline === undefined) Object.assign(this.context, { fillStyle: colour }).fill();
    else Object.assign(this.context, { strokeStyle: colour, lineWidth: outline * this.zoom }).stroke();
  }

  /** @param {number} square */
  grid(square) {
    const { x, y, span } = this.camera;
    for (let offset = -span / 2; offset <= span / 2 + square; offset += square) {
      const [across, up] = [x, y].map((centre) => Math.floor((centre + offset) / square) * square);
      this.line([[across, y - span], [across, y + span]], RULE);
      this.line([[x - span, up], [x + span, up]], RULE);
    }
  }
}

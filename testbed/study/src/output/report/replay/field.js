// Draws the world from above, on a canvas.

/** @typedef {{ x: number, y: number, span: number }} Camera Its centre, and how many steps it sees across. */

const FULL_SIZE_PX = 320;
const theme = getComputedStyle(document.documentElement);
export const [INK, TRUTH, RULE, WARP] = ["--ink", "--truth", "--rule", "--warp"].map((it) => theme.getPropertyValue(it));

/**
 * Empties a canvas, and fits it to its box and to the screen's density.
 * @param {HTMLCanvasElement} canvas
 */
export function clear(canvas) {
  const { clientWidth: width, clientHeight: height } = canvas;
  [canvas.width, canvas.height] = [Math.round(width * devicePixelRatio), Math.round(height * devicePixelRatio)];
  const pen = canvas.getContext("2d");
  if (pen === null) throw new Error("this browser cannot draw on a canvas");
  pen.scale(devicePixelRatio, devicePixelRatio);
  return { pen, width, height };
}

export class Field {
  /**
   * @param {HTMLCanvasElement} canvas
   * @param {Camera} camera
   */
  constructor(canvas, camera) {
    const { pen, width, height } = clear(canvas);
    this.pen = pen;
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
    this.pen.beginPath();
    for (const [x, y] of points) this.pen.lineTo(this.x(x), this.y(y));
    Object.assign(this.pen, { strokeStyle: colour, lineWidth: width }).stroke();
  }

  /**
   * @param {number[]} point
   * @param {number} radius In pixels.
   * @param {string} colour
   * @param {number} [outline] Its width, for a ring.
   */
  circle([x, y], radius, colour, outline) {
    this.pen.beginPath();
    this.pen.arc(this.x(x), this.y(y), radius * this.zoom, 0, 2 * Math.PI);
    if (outline === undefined) Object.assign(this.pen, { fillStyle: colour }).fill();
    else Object.assign(this.pen, { strokeStyle: colour, lineWidth: outline * this.zoom }).stroke();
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

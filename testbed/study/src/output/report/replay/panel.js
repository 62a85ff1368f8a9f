// One panel of the replay: what a scheme showed, drawn over what truly happened under that scheme.

/** @import { Clip, Place, Track, Warp } from "./clip.js" */
import { element } from "../dom.js";
import { countUntil, distance, placeBefore, shownPlace, truePaths, truePlace } from "./clip.js";
import { WorldCanvas, INK, TRUTH, WARP, clear } from "./field.js";

const TRAIL_MS = 1500;
const FLASH_MS = 400;
/** With more entities than this, only the followed entity has its whole true path drawn. */
const MAX_PATHS = 4;

export class Panel {
  #canvas = element("canvas", "field");
  #strip = element("canvas", "strip");
  #count = element("span", "count");
  #button = element("button", "", "");
  /** @type {number | undefined} */
  #followed;
  /** @type {Warp[]} The warps of the followed entity, or all warps if no entity is followed. */
  #warps = [];
  /** @type {Warp | undefined} */
  #nextWarp;

  /**
   * @param {Clip} clip
   * @param {Track} track
   * @param {(time: number, reach: number) => void} stopAt Pauses at `time`, and shows at least `reach` steps around the
   * followed entity.
   */
  constructor(clip, track, stopAt) {
    this.clip = clip;
    this.track = track;
    this.paths = truePaths(clip, track);
    const [caption, foot] = [element("figcaption", "", element("b", "", track.scheme)), element("div", "warps")];
    foot.append(this.#count, this.#button);
    this.figure = element("figure", "", caption, this.#canvas, this.#strip, foot);
    this.figure.style.setProperty("--scheme", track.colour);
    this.#strip.addEventListener("click", ({ offsetX }) => {
      stopAt(clip.start + (offsetX / this.#strip.clientWidth) * (clip.end - clip.start), 0);
    });
    this.#button.addEventListener("click", () => {
      if (this.#nextWarp) stopAt(this.#nextWarp[0], this.#reachOf(this.#nextWarp));
    });
  }

  /** @param {number | undefined} entity */
  follow(entity) {
    this.#followed = entity;
    this.#warps = this.track.warps.filter((warp) => entity === undefined || warp[1] === entity);
  }

  /**
   * @param {number} time
   * @param {number} span The view's width, in steps.
   * @param {number} square The side of the grid's squares, in steps.
   */
  draw(time, span, square) {
    const [x, y] = this.#centre(time);
    const field = new WorldCanvas(this.#canvas, { x, y, span });
    field.grid(square);
    for (const [entity, stretches] of this.paths.entries()) {
      if (this.paths.length > MAX_PATHS && entity !== this.#followed) continue;
      for (const stretch of stretches) field.line(stretch.map(([, place]) => place), TRUTH);
    }
    const warped = countUntil(this.#warps, time);
    this.#drawWarps(field, time, warped);
    this.#drawEntities(field, time);
    this.#drawStrip(time);

    this.#nextWarp = this.#warps.at(warped);
    this.#button.disabled = this.#nextWarp === undefined;
    const { mark } = this.clip;
    this.#button.textContent = `Next ${mark}`;
    this.#count.textContent = this.#warps.length === 0 ? `no ${mark}s` : `${mark}s: ${warped} of ${this.#warps.length}`;
  }

  /**
   * The middle of the world, or the followed entity's true position, interpolated so that the view moves smoothly.
   * @param {number} time
   * @returns {Place}
   */
  #centre(time) {
    const stretches = this.#followed === undefined ? [] : this.paths[this.#followed];
    const stretch = stretches.findLast(([[start]]) => start <= time) ?? stretches.at(0);
    if (stretch === undefined) return [this.clip.size[0] / 2, this.clip.size[1] / 2];
    const passed = countUntil(stretch, time);
    const [[since, from], [until, to]] = [stretch[Math.max(0, passed - 1)], stretch[Math.min(passed, stretch.length - 1)]];
    const share = until > since ? (time - since) / (until - since) : 0;
    return [from[0] + share * (to[0] - from[0]), from[1] + share * (to[1] - from[1])];
  }

  /**
   * How far the further end of a warp is from the view's centre, at the time of the warp.
   * @param {Warp} warp
   */
  #reachOf(warp) {
    const [time, , x, y] = warp;
    const centre = this.#centre(time);
    return Math.max(distance(centre, [x, y]), distance(centre, placeBefore(this.track, warp) ?? centre));
  }

  /**
   * @param {WorldCanvas} field
   * @param {number} time
   */
  #drawEntities(field, time) {
    const { frames, colour } = this.track;
    // The schemes' first frames are up to a frame apart, and no panel should open empty for that.
    const seen = Math.max(countUntil(frames, time), Math.min(1, countUntil(frames, time + TRAIL_MS)));
    for (const [then, sightings] of frames.slice(countUntil(frames, time - TRAIL_MS), seen)) {
      field.context.globalAlpha = 0.6 * (1 - (time - then) / TRAIL_MS);
      for (const place of sightings.map(shownPlace)) if (place) field.circle(place, 1.5, colour);
    }
    field.context.globalAlpha = 1;
    for (const sighting of frames[seen - 1]?.[1] ?? []) {
      const [shown, truth] = [shownPlace(sighting), truePlace(sighting)];
      if (shown && truth) field.line([shown, truth], colour);
      if (truth) field.circle(truth, 6, TRUTH, 2);
      if (shown) field.circle(shown, 4, colour);
    }
  }

  /**
   * @param {WorldCanvas} field
   * @param {number} time
   * @param {number} warped How many warps have happened by `time`.
   */
  #drawWarps(field, time, warped) {
    for (const warp of this.#warps.slice(countUntil(this.#warps, time - FLASH_MS), warped)) {
      const [then, , x, y] = warp;
      const [age, from] = [(time - then) / FLASH_MS, placeBefore(this.track, warp)];
      field.context.globalAlpha = 1 - age;
      if (from) field.line([from, [x, y]], WARP, 3);
      field.circle([x, y], 9 + 6 * age, WARP, 2);
    }
  }

  /** @param {number} time */
  #drawStrip(time) {
    const { context, width, height } = clear(this.#strip);
    const { start, end } = this.clip;
    const x = (/** @type {number} */ at) => Math.round(((at - start) / (end - start || 1)) * (width - 2));
    context.fillStyle = WARP;
    for (const [at] of this.#warps) context.fillRect(x(at), height / 4, 1, height / 2);
    context.fillStyle = INK;
    context.fillRect(x(time), 0, 2, height);
  }
}

// Plays the report's replay. `replay.rs` writes its data, with times in milliseconds and places in whole steps.

/** @typedef {[entity: number, shownX: number, shownY: number, trueX: number, trueY: number]} Sighting */
/** @typedef {[time: number, sightings: Sighting[]]} Frame */
/** @typedef {[time: number, entity: number, x: number, y: number]} Warp */
/** @typedef {{ scheme: string, colour: string, frames: Frame[], warps: Warp[] }} Track */
/**
 * @typedef {object} Clip
 * @property {string} name
 * @property {string} reader
 * @property {number} start
 * @property {number} end
 * @property {[number, number]} size
 * @property {number} step In world units.
 * @property {string[]} entities
 * @property {Track[]} tracks
 */
/** @typedef {{ x: number, y: number, span: number }} Camera Its centre, and how many steps it sees across. */

const TRAIL_MS = 1500;
const FLASH_MS = 400;
const FULL_SIZE_PX = 320;
const WHOLE_WORLD = -1;
/** Up to this many entities have their whole true paths drawn. */
const MOST_PATHS = 4;
const [SHOWN, TRUE] = [1, 3];

/**
 * @template {HTMLElement} T
 * @param {string} id
 * @param {new () => T} type
 */
function byId(id, type) {
  const found = document.getElementById(id);
  if (found instanceof type) return found;
  throw new Error(`the page has no ${type.name} #${id}`);
}

/**
 * A new element. Children that are strings become text.
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {string} className
 * @param {(Node | string)[]} children
 */
function element(tag, className, ...children) {
  const made = Object.assign(document.createElement(tag), { className });
  made.append(...children);
  return made;
}

/**
 * How many of some frames or warps have happened by a time.
 * @param {(Frame | Warp)[]} events
 * @param {number} time
 */
function countUntil(events, time) {
  let [low, high] = [0, events.length];
  while (low < high) {
    const middle = (low + high) >> 1;
    if (events[middle][0] <= time) low = middle + 1;
    else high = middle;
  }
  return low;
}

/**
 * Empties a canvas, and fits it to its box and to the screen's density.
 * @param {HTMLCanvasElement} canvas
 */
function clear(canvas) {
  const { clientWidth: width, clientHeight: height } = canvas;
  [canvas.width, canvas.height] = [Math.round(width * devicePixelRatio), Math.round(height * devicePixelRatio)];
  const pen = canvas.getContext("2d");
  if (pen === null) throw new Error("this browser cannot draw on a canvas");
  pen.scale(devicePixelRatio, devicePixelRatio);
  return { pen, width, height };
}

const theme = getComputedStyle(document.documentElement);
const [INK, TRUTH, RULE, WARP] = ["--ink", "--truth", "--rule", "--warp"].map((name) => theme.getPropertyValue(name));

/** A picture of the world from above. */
class Field {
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
   */
  line(points, colour) {
    this.pen.beginPath();
    for (const [x, y] of points) this.pen.lineTo(this.x(x), this.y(y));
    Object.assign(this.pen, { strokeStyle: colour, lineWidth: 1 }).stroke();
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

/** One scheme, or with `isTruth` only what truly happened under it. */
class Panel {
  #canvas = element("canvas", "field");
  #strip = element("canvas", "strip");
  #count = element("span", "count");

  /**
   * @param {Clip} clip
   * @param {Track} track
   * @param {boolean} isTruth
   */
  constructor(clip, track, isTruth) {
    this.clip = clip;
    this.track = track;
    this.isTruth = isTruth;
    this.colour = isTruth ? INK : track.colour;
    this.warps = isTruth ? [] : track.warps;
    const name = element("b", "", isTruth ? "Truth" : track.scheme);
    this.figure = element("figure", "", element("figcaption", "", name, " ", this.#count), this.#canvas, this.#strip);
    this.figure.style.setProperty("--scheme", this.colour);
    this.#strip.addEventListener("click", ({ offsetX }) => {
      pause();
      seek(clip.start + (offsetX / this.#strip.clientWidth) * (clip.end - clip.start));
    });
    /** @type {number[][][]} For each entity, its true position and the time, at each frame that has it. */
    this.paths = clip.entities.map(() => []);
    for (const [time, sightings] of track.frames) {
      for (const sighting of sightings) this.paths[sighting[0]].push([...sighting.slice(TRUE), time]);
    }
  }

  /**
   * Where an entity truly is, between frames too, so that a camera on it glides.
   * @param {number} entity
   * @param {number} time
   */
  locate(entity, time) {
    const path = this.paths[entity];
    const next = path.findIndex((point) => point[2] > time);
    if (next <= 0) return path.at(next);
    const [from, to] = [path[next - 1], path[next]];
    return from.map((value, axis) => value + ((to[axis] - value) * (time - from[2])) / (to[2] - from[2]));
  }

  /**
   * @param {number} time
   * @param {Camera} camera
   * @param {number} square
   * @param {number[][][]} paths
   */
  draw(time, camera, square, paths) {
    const field = new Field(this.#canvas, camera);
    field.grid(square);
    if (paths.length <= MOST_PATHS) for (const path of paths) field.line(path, TRUTH);

    const { frames } = this.track;
    const seen = countUntil(frames, time);
    const place = (/** @type {Sighting} */ it, at = this.isTruth ? TRUE : SHOWN) => it.slice(at, at + 2);
    for (const [then, sightings] of frames.slice(countUntil(frames, time - TRAIL_MS), seen)) {
      field.pen.globalAlpha = 0.6 * (1 - (time - then) / TRAIL_MS);
      for (const sighting of sightings) field.circle(place(sighting), 1.5, this.colour);
    }
    field.pen.globalAlpha = 1;
    for (const sighting of frames[seen - 1]?.[1] ?? []) {
      if (!this.isTruth) {
        field.line([place(sighting), place(sighting, TRUE)], this.colour);
        field.circle(place(sighting, TRUE), 6, TRUTH, 2);
      }
      field.circle(place(sighting), 4, this.colour);
    }
    const warped = countUntil(this.warps, time);
    for (const [then, , x, y] of this.warps.slice(countUntil(this.warps, time - FLASH_MS), warped)) {
      const age = (time - then) / FLASH_MS;
      field.pen.globalAlpha = 1 - age;
      field.circle([x, y], 9 + 6 * age, WARP, 2);
    }

    this.#count.textContent = this.isTruth ? `under ${this.track.scheme}` : `warps: ${warped} of ${this.warps.length}`;
    this.#drawStrip(time);
  }

  /** @param {number} time */
  #drawStrip(time) {
    const { pen, width, height } = clear(this.#strip);
    const { start, end } = this.clip;
    const x = (/** @type {number} */ at) => Math.round(((at - start) / (end - start || 1)) * (width - 2));
    pen.fillStyle = WARP;
    for (const [at] of this.warps) pen.fillRect(x(at), height / 4, 1, height / 2);
    pen.fillStyle = INK;
    pen.fillRect(x(time), 0, 2, height);
  }
}

/** @type {Clip[]} */
const clips = JSON.parse(byId("clips", HTMLScriptElement).text);
const [clipChoice, viewChoice, speedChoice] = ["clip", "view", "speed"].map((id) => byId(id, HTMLSelectElement));
const [playButton, warpButton] = ["play", "next-warp"].map((id) => byId(id, HTMLButtonElement));
const slider = byId("time", HTMLInputElement);
const stage = byId("panels", HTMLDivElement);

let clip = clips[0];
/** @type {Panel[]} */
let panels = [];
let now = clip.start;
/** How many steps a camera sees across: on the whole world, and on one entity. */
let spans = { whole: 1, close: 1 };
/** @type {number | undefined} The browser's frame that has been asked for, while the replay runs. */
let request;

function load() {
  const followed = clip.entities[Number(viewChoice.value)];
  clip = clips[clipChoice.selectedIndex];
  // A scheme whose reads wait has few frames, too few to draw the truth from.
  const finest = clip.tracks.reduce((best, track) => (track.frames.length > best.frames.length ? track : best));
  panels = [new Panel(clip, finest, true), ...clip.tracks.map((track) => new Panel(clip, track, false))];
  stage.replaceChildren(...panels.map((panel) => panel.figure));

  const [width, height] = clip.size;
  const aspect = Math.min(2, Math.max(1, width / height));
  stage.style.setProperty("--aspect", `${aspect}`);
  const sightings = clip.tracks.flatMap((track) => track.frames.flatMap((frame) => frame[1]));
  const errors = Float64Array.from(sightings, ([, x, y, trueX, trueY]) => Math.hypot(x - trueX, y - trueY)).sort();
  const [whole, largeError] = [1.25 * Math.max(width, height * aspect), errors[Math.floor(0.98 * errors.length)] ?? 0];
  spans = { whole, close: Math.min(whole, Math.max(whole / 40, 3 * aspect * largeError)) };

  const follow = clip.entities.map((name, place) => new Option(`Follow ${name}`, `${place}`, false, name === followed));
  viewChoice.replaceChildren(new Option("Whole world", `${WHOLE_WORLD}`), ...follow);
  byId("reader", HTMLElement).textContent = clip.reader;
  Object.assign(slider, { min: clip.start, max: clip.end });
  seek(now);
}

/** @param {number} time */
function seek(time) {
  now = Math.min(clip.end, Math.max(clip.start, time));
  slider.valueAsNumber = now;
  slider.ariaValueText = byId("clock", HTMLElement).textContent = `${(now / 1000).toFixed(2)} s`;
  warpButton.disabled = nextWarp() === Infinity;

  const followed = Number(viewChoice.value);
  const span = followed === WHOLE_WORLD ? spans.whole : spans.close;
  const square = roundLength((span * clip.step) / 4);
  byId("square", HTMLElement).textContent = `${square}`;
  for (const panel of panels) {
    const centre = followed === WHOLE_WORLD ? undefined : panel.locate(followed, now);
    const [x, y] = centre ?? clip.size.map((side) => side / 2);
    panel.draw(now, { x, y, span }, square / clip.step, panels[0].paths);
  }
}

/** @param {number} most */
function roundLength(most) {
  const power = Math.floor(Math.log10(most));
  return [5, 2, 1].map((digit) => Number(`${digit}e${power}`)).find((length) => length <= most) ?? most;
}

function nextWarp() {
  return Math.min(...clip.tracks.map(({ warps }) => warps[countUntil(warps, now)]?.[0] ?? Infinity));
}

function play() {
  if (now >= clip.end) seek(clip.start);
  let last = performance.now();
  const advance = (/** @type {number} */ time) => {
    // A hidden tab gets no frames, and should not come back to a replay that has run on.
    seek(now + Math.min(250, Math.max(0, time - last)) * Number(speedChoice.value));
    last = time;
    if (now < clip.end) request = requestAnimationFrame(advance);
    else pause();
  };
  request = requestAnimationFrame(advance);
  playButton.textContent = "Pause";
}

function pause() {
  if (request !== undefined) cancelAnimationFrame(request);
  request = undefined;
  playButton.textContent = "Play";
}

playButton.addEventListener("click", () => (request === undefined ? play() : pause()));
warpButton.addEventListener("click", () => {
  pause();
  seek(nextWarp());
});
slider.addEventListener("input", () => {
  pause();
  seek(slider.valueAsNumber);
});
clipChoice.addEventListener("change", load);
viewChoice.addEventListener("change", () => seek(now));
clipChoice.append(...clips.map(({ name }) => new Option(name)));
viewChoice.append(new Option("", `${WHOLE_WORLD}`));
load();
new ResizeObserver(() => seek(now)).observe(stage);

// The replay's controls, and its clock.

/** @import { Clip } from "./clip.js" */
import { byId } from "../dom.js";
import { largeError } from "./clip.js";
import { Panel } from "./panel.js";

/** How much more a view shows than it must. */
const SLACK = 1.25;
/** The view of one entity shows at least this share of the world. */
const CLOSEST = 1 / 40;
/** A hidden tab gets no frames, and should not come back to a replay that has run on. */
const LONGEST_STEP_MS = 250;

/** @type {Clip[]} */
const clips = JSON.parse(byId("clips", HTMLScriptElement).text);
const [clipChoice, viewChoice, speedChoice] = ["clip", "view", "speed"].map((id) => byId(id, HTMLSelectElement));
const playButton = byId("play", HTMLButtonElement);
const slider = byId("time", HTMLInputElement);
const stage = byId("panels", HTMLDivElement);

let clip = clips[0];
/** @type {Panel[]} */
let panels = [];
let now = clip.start;
/** A panel's width, as a multiple of its height. */
let aspect = 1;
/** How many steps each panel shows across, unless a warp needs more. */
let usualSpan = 1;
/** How many steps it must show round the followed entity, for the warp that the replay has stopped at. */
let warpReach = 0;
/** @type {number | undefined} The browser's frame that has been asked for, while the replay runs. */
let request;

/** @returns {number | undefined} */
function followedEntity() {
  return viewChoice.selectedIndex > 0 ? viewChoice.selectedIndex - 1 : undefined;
}

/** @param {string} view The option of the View menu to keep, if the chosen scene has it. */
function showClip(view) {
  clip = clips[clipChoice.selectedIndex];
  panels = clip.tracks.map((track) => new Panel(clip, track, stopAt));
  stage.replaceChildren(...panels.map((panel) => panel.figure));
  aspect = Math.min(2, Math.max(1, clip.size[0] / clip.size[1] || 1));
  stage.style.setProperty("--aspect", `${aspect}`);

  const views = ["Whole world", ...clip.entities.map((name) => `Follow ${name}`)];
  viewChoice.replaceChildren(...views.map((text) => new Option(text, text, false, text === view)));
  byId("reader", HTMLElement).textContent = clip.reader;
  byId("threshold", HTMLElement).textContent = `${clip.warpThreshold}`;
  Object.assign(slider, { min: clip.start, max: clip.end });
  showView();
}

function showView() {
  const [entity, whole] = [followedEntity(), SLACK * Math.max(clip.size[0], clip.size[1] * aspect)];
  const wanted = entity === undefined ? whole : 3 * aspect * largeError(clip, entity);
  usualSpan = Math.max(whole * CLOSEST, Math.min(whole, wanted));
  for (const panel of panels) panel.follow(entity);
  warpReach = 0;
  seek(now);
}

/** @param {number} time */
function seek(time) {
  now = Math.min(clip.end, Math.max(clip.start, time));
  slider.valueAsNumber = now;
  slider.ariaValueText = byId("clock", HTMLElement).textContent = `${(now / 1000).toFixed(2)} s`;
  const span = Math.max(usualSpan, 2 * SLACK * aspect * warpReach);
  const square = roundLength((span * clip.step) / 4);
  byId("square", HTMLElement).textContent = `${square}`;
  for (const panel of panels) panel.draw(now, span, square / clip.step);
}

/** @param {number} most */
function roundLength(most) {
  const power = Math.floor(Math.log10(most));
  return [5, 2, 1].map((digit) => Number(`${digit}e${power}`)).find((length) => length <= most) ?? most;
}

/**
 * @param {number} time
 * @param {number} reach
 */
function stopAt(time, reach) {
  pause();
  warpReach = followedEntity() === undefined ? 0 : reach;
  seek(time);
}

function play() {
  warpReach = 0;
  if (now >= clip.end) seek(clip.start);
  let last = performance.now();
  const advance = (/** @type {number} */ time) => {
    seek(now + Math.min(LONGEST_STEP_MS, Math.max(0, time - last)) * Number(speedChoice.value));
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

// A browser that restored the menus itself, after Back, would not tell the panels. So they opt out of that, and the
// choices are kept in the history instead.
/** @typedef {{ scene: number, view: string, speed: string, time: number }} Choices */

function remember() {
  /** @type {Choices} */
  const choices = { scene: clipChoice.selectedIndex, view: viewChoice.value, speed: speedChoice.value, time: now };
  history.replaceState(choices, "");
}

/** @param {Choices | null} choices */
function restore(choices) {
  clipChoice.selectedIndex = Math.min(choices?.scene ?? 0, clips.length - 1);
  speedChoice.value = choices?.speed ?? speedChoice.value;
  now = choices?.time ?? now;
  showClip(choices?.view ?? "");
}

playButton.addEventListener("click", () => (request === undefined ? play() : pause()));
slider.addEventListener("input", () => stopAt(slider.valueAsNumber, 0));
clipChoice.addEventListener("change", () => showClip(viewChoice.value));
viewChoice.addEventListener("change", showView);
// Every way to another page starts with a click, be it by a key.
document.addEventListener("click", ({ target }) => target instanceof HTMLAnchorElement && remember());
byId("replay", HTMLElement).addEventListener("change", remember);
clipChoice.append(...clips.map(({ name }) => new Option(name)));
restore(history.state);
new ResizeObserver(() => seek(now)).observe(stage);

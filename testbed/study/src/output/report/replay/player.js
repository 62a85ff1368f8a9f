// The replay's controls, and its clock.

/** @import { Clip } from "./clip.js" */
import { byId } from "../dom.js";
import { largeError } from "./clip.js";
import { Panel } from "./panel.js";

/** The ratio of a view's width to the width that it must show. */
const VIEW_PADDING = 1.25;
/** The view that follows an entity shows at least this fraction of the world. */
const MIN_VIEW_FRACTION = 1 / 40;
/** Caps the time step. A hidden tab gets no animation frames, and the replay should not leap when it is shown again. */
const MAX_STEP_MS = 250;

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
/** The width of each panel's view in steps, unless a warp needs more. */
let usualSpan = 1;
/** How many steps a panel must show around the followed entity, to fit the warp that the replay is paused at. */
let warpReach = 0;
/** @type {number | undefined} The id of the pending animation frame, while the replay plays. */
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
  const [entity, whole] = [followedEntity(), VIEW_PADDING * Math.max(clip.size[0], clip.size[1] * aspect)];
  const wanted = entity === undefined ? whole : 3 * aspect * largeError(clip, entity);
  usualSpan = Math.max(whole * MIN_VIEW_FRACTION, Math.min(whole, wanted));
  for (const panel of panels) panel.follow(entity);
  warpReach = 0;
  seek(now);
}

/** @param {number} time */
function seek(time) {
  now = Math.min(clip.end, Math.max(clip.start, time));
  slider.valueAsNumber = now;
  slider.ariaValueText = byId("clock", HTMLElement).textContent = `${(now / 1000).toFixed(2)} s`;
  const span = Math.max(usualSpan, 2 * VIEW_PADDING * aspect * warpReach);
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
    seek(now + Math.min(MAX_STEP_MS, Math.max(0, time - last)) * Number(speedChoice.value));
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

// If the browser restored the menus itself after Back, the panels would get no event. So the menus opt out of that, and
// their values are saved in the history entry instead.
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
// Following a link always fires a click, even from the keyboard, so this is the moment to save the choices.
document.addEventListener("click", ({ target }) => target instanceof HTMLAnchorElement && remember());
byId("replay", HTMLElement).addEventListener("change", remember);
clipChoice.append(...clips.map(({ name }) => new Option(name)));
restore(history.state);
new ResizeObserver(() => seek(now)).observe(stage);

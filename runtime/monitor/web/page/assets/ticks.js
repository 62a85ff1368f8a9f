// Tick time, now and over the last minute.

/** @import { Ticks } from "./api.js" */
import { clear, colour, strokeThrough } from "./canvas.js";
import { byId, setText } from "./dom.js";
import { counted, duration, percent, roundUp } from "./format.js";

const HISTORY_MS = 60_000;
const MIN_CEILING_S = 1e-5;
/** The room for labels above and below the plot. */
const MARGIN = 16;

const canvas = byId("tick-history", HTMLCanvasElement);

/** @type {(Ticks & { at: number })[]} */
let samples = [];

/** @param {Ticks} ticks */
export function showTicks(ticks) {
  setText(byId("ticks-note", HTMLElement), counted(ticks.count, "tick"));
  setText(byId("tick-mean", HTMLElement), duration(ticks.recent_mean_s));
  setText(byId("tick-longest", HTMLElement), duration(ticks.recent_longest_s));
  setText(byId("tick-busy", HTMLElement), percent(ticks.busy));
  const now = performance.now();
  samples = [...samples.filter(({ at }) => now - at <= HISTORY_MS), { ...ticks, at: now }];
  drawHistory(now);
}

/** @param {number} now */
function drawHistory(now) {
  const { ctx, width, height } = clear(canvas);
  const ceiling = roundUp(Math.max(MIN_CEILING_S, ...samples.map((sample) => sample.recent_longest_s)));
  const [top, floor] = [MARGIN + 0.5, height - MARGIN - 0.5];

  ctx.strokeStyle = colour("line");
  for (const y of [top, floor]) strokeThrough(ctx, [[0, y], [width, y]]);
  ctx.fillStyle = colour("muted");
  ctx.fillText(duration(ceiling), 0, top - 5);
  ctx.fillText("a minute ago", 0, height - 3);
  ctx.textAlign = "right";
  ctx.fillText("now", width, height - 3);

  /** @param {"recent_mean_s" | "recent_longest_s"} figure */
  const curve = (figure) =>
    samples.map((it) => [width * (1 - (now - it.at) / HISTORY_MS), floor - ((floor - top) * it[figure]) / ceiling]);
  ctx.lineWidth = 1.5;
  ctx.lineJoin = "round";
  ctx.strokeStyle = colour("accent");
  strokeThrough(ctx, curve("recent_mean_s"));
  ctx.setLineDash([2, 2]);
  ctx.strokeStyle = colour("muted");
  strokeThrough(ctx, curve("recent_longest_s"));
}

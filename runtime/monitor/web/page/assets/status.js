// Whether the page is live, locked out, or cut off from its node.

/** @import { State } from "./api.js" */
import { HttpError } from "./api.js";
import { byId, setText } from "./dom.js";
import { clock } from "./format.js";

const LABELS = { live: "Live", gone: "No answer", "locked-out": "No access" };

const banner = byId("banner", HTMLElement);
const panels = byId("panels", HTMLElement);

/** @type {Date | undefined} */
let lastResponseAt;

/** @param {State} state */
export function showLive({ architecture, node, uptime_s }) {
  lastResponseAt = new Date();
  document.title = `${architecture} · ${node} · plugsync`;
  setText(byId("title", HTMLElement), architecture);
  setText(byId("node", HTMLElement), `${node} · up ${clock(uptime_s)}`);
  enter("live");
}

/** @param {unknown} error Why a poll failed. */
export function showFailure(error) {
  if (error instanceof HttpError && error.status === 401) {
    enter("locked-out");
    return;
  }
  const what = error instanceof HttpError ? `No figures: ${error.message}.` : "The node is gone, or cannot be reached.";
  const age = lastResponseAt ? ` This is how it was at ${lastResponseAt.toLocaleTimeString()}.` : "";
  setText(banner, `${what}${age} The page keeps trying.`);
  enter("gone");
}

/** @param {keyof typeof LABELS} condition */
function enter(condition) {
  document.body.className = condition;
  setText(byId("status", HTMLElement), LABELS[condition]);
  banner.hidden = condition !== "gone";
  byId("locked", HTMLElement).hidden = condition !== "locked-out";
  panels.hidden = condition === "locked-out" || lastResponseAt === undefined;
}

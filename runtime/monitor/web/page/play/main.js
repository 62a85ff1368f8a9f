// Takes frames as they come, fetches the panel now and then, and draws at the display's rate.

/** @import { Frame, Panel } from "./api.js" */
import { byId } from "../assets/dom.js";
import { fetchPanel, fetchWalls, streamFrames } from "./api.js";
import { keepInView } from "./camera.js";
import { drawField } from "./field.js";
import { listenToKeys } from "./keys.js";
import { listenToLines, showLines } from "./lines.js";
import { showMetrics } from "./metrics.js";
import { showModules } from "./modules.js";
import { showNetwork } from "./network.js";
import { showScores } from "./scores.js";
import { showEnding, showFailure, showHint, showInstructions, showPlaying, showTitle } from "./status.js";
import { showTables } from "./tables.js";
import { listenToTouch, showTouchControls } from "./touch.js";
import { addVerdicts } from "./verdicts.js";

const PANEL_PERIOD_MS = 250;
const RETRY_MS = 1000;

/** @type {Frame | undefined} */
let frame;
/** @type {Panel | undefined} */
let lastPanel;
/** @type {number[][][] | null} */
let walls = null;

const sleep = (/** @type {number} */ ms) => new Promise((wake) => setTimeout(wake, ms));

async function followFrames() {
  for (;;) {
    try {
      for await (const next of streamFrames()) {
        // Another game has taken over the address and the token.
        if (frame && next.started_ms !== frame.started_ms) return location.reload();
        addVerdicts(next, frame);
        frame = next;
        byId("game", HTMLElement).classList.toggle("fieldless", !frame.layers.some((layer) => layer.has_positions));
        if (frame.ending === null) showPlaying();
        else showEnding(frame.ending);
      }
    } catch (error) {
      showFailure(error, Boolean(frame?.ending));
      await sleep(RETRY_MS);
    }
  }
}

async function followPanel() {
  while (!frame?.ending) {
    const askedAt = performance.now();
    // An error is ignored here, since the stream of frames reports that the game cannot be reached.
    const panel = await fetchPanel().catch(() => null);
    if (panel) {
      walls ??= await fetchWalls().catch(() => null);
      lastPanel = panel;
      keepInView(panel.extent ?? []);
      keepInView(walls?.flat() ?? []);
      showTitle(panel);
      showInstructions(panel);
      showTouchControls(panel.steering);
      showLines(panel);
      showModules(panel.connectors, askedAt);
      showNetwork(panel, askedAt);
      showMetrics(panel);
      showScores(panel.connectors);
      showTables(frame?.layers ?? []);
    }
    await sleep(panel ? PANEL_PERIOD_MS : RETRY_MS);
  }
}

/** @param {number} now */
function draw(now) {
  requestAnimationFrame(draw);
  if (frame === undefined) return;
  drawField(frame.layers, walls ?? [], now);
  if (lastPanel) showHint(frame.layers, lastPanel);
}

// A new token means another game, but a browser does not reload the page when only the fragment changes.
addEventListener("hashchange", () => location.reload());
listenToKeys();
listenToTouch();
listenToLines();
followPanel();
followFrames();
requestAnimationFrame(draw);

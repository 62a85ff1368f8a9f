// Polls the node, one request at a time, and hands each answer to the panels.

import { fetchState } from "./api.js";
import { showDrawing } from "./drawing.js";
import { showMap, wantsWholeWorld } from "./map.js";
import { showPeers } from "./peers.js";
import { showServers } from "./servers.js";
import { showFailure, showLive } from "./status.js";
import { showStores } from "./stores.js";
import { showSwapForm } from "./swap.js";
import { showTicks } from "./ticks.js";
import { assignTints } from "./tints.js";

const MAP_PERIOD_MS = 80;
/** Figures that changed as often as the map could not be read. */
const FIGURES_PERIOD_MS = 500;
const RETRY_MS = 1000;

let figuresShownAt = -Infinity;

async function refresh() {
  const askedAt = performance.now();
  const state = await fetchState(wantsWholeWorld());
  showLive(state);
  assignTints(state.masters);
  showMap(state);
  const updates = [showDrawing(state), showSwapForm(state, askedAt)];
  if (performance.now() - figuresShownAt >= FIGURES_PERIOD_MS) {
    figuresShownAt = performance.now();
    showTicks(state.ticks);
    showPeers(state.peers);
    showServers(state);
    updates.push(showStores(state.stores));
  }
  await Promise.all(updates);
}

async function poll() {
  let pause = MAP_PERIOD_MS;
  try {
    await refresh();
  } catch (error) {
    console.warn(error);
    showFailure(error);
    pause = RETRY_MS;
  }
  // A hidden tab gets no animation frames, so it stops polling and costs the node nothing.
  setTimeout(() => requestAnimationFrame(poll), pause);
}

// A new token means another node, but a browser does not reload the page when only the fragment changes.
addEventListener("hashchange", () => location.reload());
poll();

// The connections to other nodes, which the node lists worst first.

/** @import { Peer } from "./api.js" */
import { byId, setText } from "./dom.js";
import { bandwidth, counted, duration, percent, whole } from "./format.js";
import { fillTable } from "./table.js";

const MAX_SHOWN = 50;
const NUMERIC_COLUMNS = [false, false, true, true, true, true, true, true];
const CONDITIONS = {
  silent: "Silent",
  lossy: "Lossy",
  jittery: "Jittery",
  slow: "Slow",
  interrupted: "Interrupted",
  unmeasured: "Measuring",
  good: "Good",
};

const body = byId("peers", HTMLTableSectionElement);
const note = byId("peers-note", HTMLElement);

/** @param {Peer[]} peers */
export function showPeers(peers) {
  const row = (/** @type {Peer} */ peer) =>
    ({ key: peer.name, cells: cellsOf(peer), className: isTroubled(peer) ? "troubled" : "" });
  fillTable(body, peers.slice(0, MAX_SHOWN).map(row), NUMERIC_COLUMNS);
  setText(note, summary(peers));
}

/** @param {Peer} peer */
function isTroubled({ condition }) {
  return condition !== "good" && condition !== "unmeasured";
}

/** @param {Peer} peer */
function cellsOf(peer) {
  const rates = [peer.sent_bytes_per_s, peer.received_bytes_per_s].map(bandwidth);
  // A silent peer's last figures date from before its silence, so they are not shown.
  if (peer.silence_s !== null) return [peer.name, `Silent ${Math.floor(peer.silence_s)} s`, "–", "–", "–", "–", ...rates];
  const losses = [peer.sent_loss, peer.loss].map(percent);
  return [peer.name, describe(peer), duration(peer.round_trip_s), duration(peer.jitter_s), ...losses, ...rates];
}

/** @param {Peer} peer */
function describe({ condition, past_silence }) {
  if (past_silence === null) return CONDITIONS[condition];
  const silence = `for ${Number(past_silence.length_s.toFixed(1))}\u00a0s, ${Math.floor(past_silence.ago_s)}\u00a0s ago`;
  return condition === "interrupted" ? `Was silent ${silence}` : `${CONDITIONS[condition]}, and silent ${silence}`;
}

/** @param {Peer[]} peers */
function summary(peers) {
  if (peers.length === 0) return "None is connected";
  const part = peers.length > MAX_SHOWN ? `The worst ${MAX_SHOWN} of ` : "";
  const troubled = peers.filter(isTroubled).length;
  const trouble = troubled > 0 ? `, ${whole(troubled)} in trouble` : "";
  const sent = bandwidth(peers.reduce((sum, peer) => sum + peer.sent_bytes_per_s, 0));
  const received = bandwidth(peers.reduce((sum, peer) => sum + peer.received_bytes_per_s, 0));
  return `${part}${counted(peers.length, "peer")}${trouble} · ${sent} out · ${received} in`;
}

// The connections to other nodes, worst first.

/** @import { Peer } from "./api.js" */
import { byId, fillTable, setText } from "./dom.js";
import { bandwidth, counted, duration, percent } from "./format.js";

const MOST_SHOWN = 50;
const NUMERIC_COLUMNS = [false, true, true, true, true];

const body = byId("peers", HTMLTableSectionElement);
const note = byId("peers-note", HTMLElement);
const names = new Intl.Collator("en", { numeric: true });

/** @param {Peer[]} peers */
export function showPeers(peers) {
  const worst = peers.toSorted((a, b) => badness(b) - badness(a) || names.compare(a.name, b.name));
  fillTable(body, worst.slice(0, MOST_SHOWN).map(cellsOf), NUMERIC_COLUMNS);
  setText(note, summary(peers));
}

/**
 * One point for each 1% of loss or 20 ms of round trip. It is coarse, so that noise does not shuffle the table.
 * @param {Peer} peer
 */
function badness(peer) {
  return Math.round((peer.loss ?? 0) / 0.01 + (peer.round_trip_s ?? 0) / 0.02);
}

/** @param {Peer} peer */
function cellsOf(peer) {
  const rates = [peer.sent_bytes_per_s, peer.received_bytes_per_s];
  return [peer.name, duration(peer.round_trip_s), percent(peer.loss), ...rates.map(bandwidth)];
}

/** @param {Peer[]} peers */
function summary(peers) {
  if (peers.length === 0) return "None is connected";
  const part = peers.length > MOST_SHOWN ? `The worst ${MOST_SHOWN} of ` : "";
  const sent = bandwidth(peers.reduce((sum, peer) => sum + peer.sent_bytes_per_s, 0));
  const received = bandwidth(peers.reduce((sum, peer) => sum + peer.received_bytes_per_s, 0));
  return `${part}${counted(peers.length, "peer")} · ${sent} out · ${received} in`;
}

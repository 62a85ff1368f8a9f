// The monitor's routes, and the shapes of their answers.

/**
 * @typedef {null | boolean | number | string | Value[] | Cut} Value
 * @typedef {{ start: Value, length: number }} Cut The start of a long value.
 * @typedef {{ name: string, kind: string }} Field
 * @typedef {{ id: string, owner: string, values: Value[] }} Row
 * @typedef {{ name: string, module: string, interval_ms: number }} Connector
 * @typedef {{ name: string, parameters: { name: string, default: string | null }[] }} Module
 * @typedef {{ count: number, recent_mean_s: number, recent_longest_s: number, busy: number }} Ticks
 */

/**
 * @typedef {object} Store
 * @property {string} name
 * @property {string | null} connector
 * @property {string} type
 * @property {number} entities How many there are, which may be more than the rows.
 * @property {Field[]} fields
 * @property {Row[]} rows
 */

/**
 * @typedef {object} Peer
 * @property {string} name
 * @property {number | null} round_trip_s
 * @property {number | null} loss
 * @property {number} sent_bytes_per_s
 * @property {number} received_bytes_per_s
 */

/**
 * @typedef {object} State
 * @property {string} architecture
 * @property {string} node
 * @property {boolean} can_swap
 * @property {number} uptime_s
 * @property {Connector[]} connectors
 * @property {Store[]} stores
 * @property {Peer[]} peers
 * @property {Ticks} ticks
 */

// Both are a little longer than the monitor itself waits for the node.
const LOOK_TIME_MS = 5_000;
const SWAP_TIME_MS = 25_000;

/** The monitor's no, with its reason as the message. */
export class Refusal extends Error {
  /**
   * @param {number} status
   * @param {string} reason
   */
  constructor(status, reason) {
    super(reason);
    this.status = status;
  }
}

/** @returns {Promise<State>} */
export async function fetchState() {
  return (await request("state")).json();
}

/** @returns {Promise<Module[]>} */
export async function fetchModules() {
  return (await request("modules")).json();
}

/** The architecture as an SVG file. */
export async function fetchDrawing() {
  return (await request("architecture.svg")).blob();
}

/** @param {{ connector: string, module: string, interval_ms: number | null }} swap */
export async function sendSwap(swap) {
  await request("swap", { method: "POST", body: JSON.stringify(swap), signal: AbortSignal.timeout(SWAP_TIME_MS) });
}

/**
 * @param {string} route
 * @param {RequestInit} [options]
 */
export async function request(route, options) {
  const token = new URLSearchParams(location.hash.slice(1)).get("token") ?? "";
  const headers = { Authorization: `Bearer ${encodeURIComponent(token)}`, "Content-Type": "application/json" };
  const response = await fetch(`api/v1/${route}`, { headers, signal: AbortSignal.timeout(LOOK_TIME_MS), ...options });
  if (!response.ok) throw new Refusal(response.status, (await response.text()).trimEnd());
  return response;
}

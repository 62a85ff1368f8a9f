// The monitor's routes, and the shapes of their answers.

/**
 * @typedef {null | boolean | number | string | Value[] | Cut} Value
 * @typedef {{ start: Value, length: number }} Cut The start of a long value.
 * @typedef {{ name: string, kind: string }} Field
 * @typedef {{ id: string, owner: string, values: Value[] }} Row
 * @typedef {{ name: string, module: string, interval_ms: number, zones: Grid | null }} Connector
 * @typedef {{ workspace: string, gateway: boolean }} ScalableWorkspace
 * @typedef {{ name: string, default: string | null }} Parameter
 * @typedef {{ name: string, parameters: Parameter[], misfits: Record<string, string> }} Module
 * @typedef {{ store: string, find: string, sort: number, descending: boolean, page: number }} Search
 * @typedef {{ matches: number, page: number, page_rows: number, rows: Row[] }} Found
 * @typedef {{ count: number, recent_mean_s: number, recent_longest_s: number, busy: number }} Ticks
 */

/**
 * @typedef {object} Store
 * @property {string} name
 * @property {string | null} connector
 * @property {string} type
 * @property {number} entities How many there are, which may be more than the points.
 * @property {Field[]} fields
 * @property {[id: string, owner: string, x: number, y: number][]} points
 * @property {number[]} points_z
 */

/**
 * @typedef {object} Peer
 * @property {string} name
 * @property {"silent" | "lossy" | "jittery" | "slow" | "interrupted" | "unmeasured" | "good"} condition
 * @property {number | null} round_trip_s
 * @property {number | null} jitter_s
 * @property {number | null} loss
 * @property {number | null} sent_loss
 * @property {number | null} silence_s
 * @property {{ length_s: number, ago_s: number } | null} past_silence
 * @property {number} sent_bytes_per_s
 * @property {number} received_bytes_per_s
 */

/**
 * @typedef {object} Grid
 * @property {"XY" | "XZ" | "YZ"} plane
 * @property {number[]} origin
 * @property {number[]} area
 * @property {number} columns
 * @property {number} rows
 * @property {number} fringe
 */

/**
 * @typedef {object} Master
 * @property {string} name
 * @property {string | null} server The name by which to drain it, if it is a cluster's server.
 * @property {string} connector
 * @property {number[]} zones In ascending order.
 * @property {number} load
 * @property {boolean} draining
 * @property {boolean} drained
 */

/**
 * @typedef {object} State
 * @property {string} architecture
 * @property {string} node
 * @property {boolean} can_swap
 * @property {ScalableWorkspace[]} can_add
 * @property {boolean} can_fetch_world
 * @property {number} uptime_s
 * @property {Connector[]} connectors
 * @property {Store[]} stores
 * @property {Peer[]} peers
 * @property {Master[]} masters
 * @property {Ticks} ticks
 */

/** A little longer than the monitor itself waits for the node. */
const REQUEST_TIMEOUT_MS = 5_000;

/** An error response from the monitor, with its reason as the message. */
export class HttpError extends Error {
  /**
   * @param {number} status
   * @param {string} reason
   */
  constructor(status, reason) {
    super(reason);
    this.status = status;
  }
}

/**
 * @param {boolean} wholeWorld Whether the host of a divided world is to fetch the other servers' entities.
 * @returns {Promise<State>}
 */
export async function fetchState(wholeWorld) {
  return (await request(wholeWorld ? "overview?whole_world=true" : "overview")).json();
}

/**
 * @param {Search} search
 * @returns {Promise<Found>}
 */
export async function fetchEntities(search) {
  const query = new URLSearchParams(Object.entries(search).map(([name, value]) => [name, String(value)]));
  return (await request(`entities?${query}`)).json();
}

/** @returns {Promise<Module[]>} */
export async function fetchModules() {
  return (await request("modules")).json();
}

/** The architecture as an SVG file. */
export async function fetchDrawing() {
  return (await request("architecture.svg")).blob();
}

/**
 * This request has no time-out, since a host that is suspended carries the swap out when it wakes.
 * @param {{ connector: string, module: string, interval_ms: number | null }} swap
 */
export async function sendSwap(swap) {
  await request("swap", { method: "POST", body: JSON.stringify(swap), signal: null });
}

/**
 * Like a swap, this request has no time-out.
 * @param {string} workspace
 */
export async function sendAddServer(workspace) {
  await request("servers", { method: "POST", body: JSON.stringify({ workspace }), signal: null });
}

/**
 * Like a swap, this request has no time-out.
 * @param {string} server
 */
export async function sendDrain(server) {
  await request("drain", { method: "POST", body: JSON.stringify({ server }), signal: null });
}

/**
 * @param {string} route
 * @param {RequestInit} [options]
 */
export async function request(route, options) {
  const token = new URLSearchParams(location.hash.slice(1)).get("token") ?? "";
  const headers = { Authorization: `Bearer ${encodeURIComponent(token)}`, "Content-Type": "application/json" };
  const response = await fetch(`api/v1/${route}`, { headers, signal: AbortSignal.timeout(REQUEST_TIMEOUT_MS), ...options });
  if (!response.ok) throw new HttpError(response.status, (await response.text()).trimEnd());
  return response;
}

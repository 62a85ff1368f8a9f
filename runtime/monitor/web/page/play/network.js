// The sliders for delay, jitter and loss. Only a slider that has moved is sent, so the others keep their values.

/** @import { Panel, Sliders } from "./api.js" */
import { byId, sentence, setText } from "../assets/dom.js";
import { send } from "./api.js";

/** @type {{ id: string, field: keyof Sliders, scale: number, unit: string, most: number }[]} */
const SLIDERS = [
  { id: "delay", field: "delay_ms", scale: 1, unit: " ms", most: 10_000 },
  { id: "jitter", field: "jitter_ms", scale: 1, unit: " ms", most: 10_000 },
  { id: "loss", field: "loss", scale: 100, unit: "%", most: 95 },
];

const errorOutput = byId("network-complaint", HTMLOutputElement);

/** A panel that was asked for before this time would drag the sliders back. */
let settledAt = 0;
/** @type {Partial<Sliders> | null} */
let unsent = null;

/**
 * @param {Panel} panel
 * @param {number} askedAt
 */
export function showNetwork({ network, network_name, is_network_changed }, askedAt) {
  if (askedAt < settledAt) return;
  for (const { id, field, scale, unit, most } of SLIDERS) {
    const [input, value] = [byId(id, HTMLInputElement), network[field] * scale];
    // A network that starts beyond a slider's end extends the slider, up to the maximum that the game accepts.
    if (value > Number(input.max)) input.max = String(Math.min(Math.ceil(value), most));
    input.valueAsNumber = value;
    label(id, value, unit);
  }
  const name = is_network_changed ? "adjusted" : network_name;
  setText(byId("network-note", HTMLElement), `${name} · each way, on every link`);
}

/**
 * @param {string} id
 * @param {number} value
 * @param {string} unit
 */
function label(id, value, unit) {
  setText(byId(`${id}-value`, HTMLElement), Number(value.toFixed(1)) + unit);
}

/** One request at a time, so that the last place of a slider is the last to arrive. */
async function sendMoves() {
  settledAt = Infinity;
  while (unsent !== null) {
    const moved = unsent;
    unsent = null;
    // After a failure, the next panel puts the sliders back.
    const error = await send("network", moved).catch((/** @type {Error} */ it) => it);
    errorOutput.replaceChildren(...(error ? sentence(error.message) : []));
  }
  settledAt = performance.now();
}

for (const { id, field, scale, unit } of SLIDERS) {
  const input = byId(id, HTMLInputElement);
  input.addEventListener("input", () => {
    label(id, input.valueAsNumber, unit);
    unsent = { ...unsent, [field]: input.valueAsNumber / scale };
    if (settledAt !== Infinity) sendMoves();
  });
}

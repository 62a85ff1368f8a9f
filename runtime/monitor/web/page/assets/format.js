// Figures for people, in the units that suit their size.

const UNKNOWN = "–";
const threeDigits = new Intl.NumberFormat("en", { maximumSignificantDigits: 3 });

/** @param {number} number */
export function whole(number) {
  return number.toLocaleString("en");
}

/**
 * @param {number} number
 * @param {string} one
 * @param {string} many
 */
export function counted(number, one, many = `${one}s`) {
  return `${whole(number)} ${number === 1 ? one : many}`;
}

/** @param {number | null} seconds */
export function duration(seconds) {
  return seconds === null ? UNKNOWN : scaled(seconds * 1e6, ["µs", "ms", "s"]);
}

/** @param {number} bytesPerSecond */
export function bandwidth(bytesPerSecond) {
  return scaled(Math.round(bytesPerSecond), ["B/s", "kB/s", "MB/s", "GB/s"]);
}

/** @param {number} perSecond */
export function rate(perSecond) {
  return `${whole(Math.round(perSecond))}/s`;
}

/**
 * Ascending numbers as ranges, such as `0–3, 7`. The numbers beyond `limit` ranges are only counted.
 * @param {number[]} numbers
 * @param {number} limit
 * @returns {string}
 */
export function ranges(numbers, limit) {
  /** @type {number[][]} */
  const runs = [];
  for (const [place, number] of numbers.entries()) {
    const run = runs.at(-1);
    if (run?.[1] === number - 1) run[1] = number;
    else if (runs.length < limit) runs.push([number, number]);
    else return `${ranges(numbers.slice(0, place), limit)} and ${whole(numbers.length - place)} more`;
  }
  return runs.map(([first, last]) => (first === last ? first : `${first}–${last}`)).join(", ");
}

/** @param {number | null} share */
export function percent(share) {
  return share === null ? UNKNOWN : `${(share * 100).toFixed(1)}%`;
}

/**
 * A long time, as `1:02:03`.
 * @param {number} seconds
 */
export function clock(seconds) {
  const sixtieths = (/** @type {number} */ amount) => String(Math.floor(amount % 60)).padStart(2, "0");
  return `${Math.floor(seconds / 3600)}:${sixtieths(seconds / 60)}:${sixtieths(seconds)}`;
}

/**
 * Rounds a positive number up to the next of 1, 2, 5, 10, 20 and so on.
 * @param {number} number
 */
export function roundUp(number) {
  const power = 10 ** Math.floor(Math.log10(number));
  return power * ([1, 2, 5].find((step) => step * power >= number) ?? 10);
}

/**
 * @param {number} amount In the first of the units.
 * @param {string[]} units Each is a thousand of the one before.
 * @returns {string}
 */
function scaled(amount, [unit, ...larger]) {
  return amount >= 999.5 && larger.length > 0 ? scaled(amount / 1000, larger) : `${threeDigits.format(amount)} ${unit}`;
}

// The replay's data, as `replay.rs` writes it. Times are in milliseconds, and positions in whole steps of `Clip.step`.

/** @typedef {number | null} Coordinate Null if the entity is not shown, or does not exist. */
/** @typedef {[entity: number, shownX: Coordinate, shownY: Coordinate, trueX: Coordinate, trueY: Coordinate]} Sighting */
/** @typedef {[time: number, sightings: Sighting[]]} Frame */
/** @typedef {[time: number, entity: number, x: number, y: number]} Warp */
/** @typedef {{ scheme: string, colour: string, frames: Frame[], warps: Warp[] }} Track */
/**
 * @typedef {object} Clip
 * @property {string} name
 * @property {string} reader
 * @property {number} start
 * @property {number} end
 * @property {[number, number]} size
 * @property {number} step In world units.
 * @property {number} warpThreshold In world units.
 * @property {"warp" | "jump"} mark What the tracks' `warps` are called.
 * @property {string[]} entities
 * @property {Track[]} tracks
 */
/** @typedef {[x: number, y: number]} Place */
/** @typedef {[time: number, place: Place]} Waypoint */

/**
 * @param {Sighting} sighting
 * @returns {Place | undefined}
 */
export function shownPlace([, x, y]) {
  return x === null || y === null ? undefined : [x, y];
}

/**
 * @param {Sighting} sighting
 * @returns {Place | undefined}
 */
export function truePlace([, , , x, y]) {
  return x === null || y === null ? undefined : [x, y];
}

/**
 * @param {Place} from
 * @param {Place} to
 */
export function distance(from, to) {
  return Math.hypot(to[0] - from[0], to[1] - from[1]);
}

/**
 * How many of the events, which are sorted by time, have happened by `time`.
 * @param {(Frame | Warp | Waypoint)[]} events
 * @param {number} time
 */
export function countUntil(events, time) {
  let [low, high] = [0, events.length];
  while (low < high) {
    const middle = (low + high) >> 1;
    if (events[middle][0] <= time) low = middle + 1;
    else high = middle;
  }
  return low;
}

/**
 * Each entity's true path under one scheme, split wherever a frame lacks the entity.
 * @param {Clip} clip
 * @param {Track} track
 */
export function truePaths(clip, track) {
  /** @type {Waypoint[][][]} */
  const paths = clip.entities.map(() => []);
  for (const [number, [time, sightings]] of track.frames.entries()) {
    for (const sighting of sightings) {
      const [place, stretches] = [truePlace(sighting), paths[sighting[0]]];
      if (place === undefined) continue;
      const last = stretches.at(-1);
      if (last !== undefined && last.at(-1)?.[0] === track.frames[number - 1]?.[0]) last.push([time, place]);
      else stretches.push([[time, place]]);
    }
  }
  return paths;
}

/**
 * Where an entity was shown in the last frame before its warp.
 * @param {Track} track
 * @param {Warp} warp
 */
export function placeBefore({ frames }, [time, entity]) {
  const sighting = frames[countUntil(frames, time - 1) - 1]?.[1].find(([other]) => other === entity);
  return sighting && shownPlace(sighting);
}

/**
 * The 98th percentile of an entity's error over all schemes, in steps.
 * @param {Clip} clip
 * @param {number} entity
 */
export function largeError(clip, entity) {
  const errors = [];
  for (const sighting of clip.tracks.flatMap((track) => track.frames.flatMap((frame) => frame[1]))) {
    const [shown, truth] = [shownPlace(sighting), truePlace(sighting)];
    if (sighting[0] === entity && shown && truth) errors.push(distance(shown, truth));
  }
  return Float64Array.from(errors).sort()[Math.floor(0.98 * errors.length)] ?? 0;
}

/** Writes a movement log for `plugsync score` and `plugsync measure`. */
export class MovementLog {
  /** @param {(text: string) => void} write Appends to a file in Node.js, or to a text to download in a browser. */
  constructor(write) {
    this.write = write;
    write("time,id,x,y,z\n");
  }

  /**
   * Call this in each tick on the server, and in each frame on a client, with every entity's id and position.
   * @param {Iterable<[string | number, {x: number, y: number, z?: number}]>} entities
   */
  frame(entities) {
    const time = ((performance.timeOrigin + performance.now()) / 1e3).toFixed(6);
    this.write(Array.from(entities, ([id, { x, y, z = 0 }]) => `${time},${id},${x},${y},${z}\n`).join(""));
  }
}

// A room with a fixed tick, which sends patches at Colyseus's default of one in 50 ms.
import { Room, Server } from "@colyseus/core";
import { schema } from "@colyseus/schema";
import { WebSocketTransport } from "@colyseus/ws-transport";
import { address, everyTick, openLog, stick } from "./game.js";

const SPEED = 200;
const Runner = schema({ x: "number", y: "number" });
const Field = schema({ runners: { map: Runner } });

const runners = [0, 1, 2, 3].map(() => ({ shared: Object.assign(new Runner(), { x: 0, y: 0 }), velocity: [0, 0] }));
let clientsStick = [0, 0];

class RunnersRoom extends Room {
  onCreate() {
    const field = new Field();
    runners.forEach(({ shared }, id) => field.runners.set(String(id), shared));
    this.state = field;
    this.onMessage("stick", (_, /** @type {number[]} */ sent) => (clientsStick = sent));
  }
}

const server = new Server({ transport: new WebSocketTransport(), greet: false });
server.define("runners", RunnersRoom);
await server.listen(Number(address), "127.0.0.1");

const log = openLog();
everyTick((tick) => {
  runners.forEach(({ shared, velocity }, id) => {
    const direction = id === 0 ? clientsStick : stick(id, tick);
    for (const axis of [0, 1]) velocity[axis] += 0.1 * (SPEED * Math.sign(direction[axis]) - velocity[axis]);
    shared.x += velocity[0] / 60;
    shared.y += velocity[1] / 60;
  });
  log.frame(runners.map(({ shared }, id) => [id, shared]));
});

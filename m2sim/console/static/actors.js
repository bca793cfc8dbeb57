// Everyone on the map that is shown, gliding from cell to cell between frames.

import { decodeBase64 } from "./link.js";
import { MODES } from "./modes.js";

const RECORD_BYTES = 10; // as in frames.py
const MODE_NAMES = Object.keys(MODES);
const MAX_GLIDE_CELLS = 4; // further than that is a jump
const MIN_GLIDE_MS = 100;

class Actor {
  cell = null;
  #from = null;
  #movedMs = -Infinity;
  #glideMs = 1;

  constructor(id, name, group) {
    Object.assign(this, { id, name, group });
  }

  get tint() {
    if (this.group === "monsters") return MODES[this.mode].tint;
    return { players: "player", castle: "door" }[this.group] ?? "npc";
  }

  moveTo(x, y, nowMs, stepMs) {
    if (this.cell?.[0] === x && this.cell[1] === y) return;
    const from = this.cell ? this.pointAt(nowMs) : [x, y];
    const isJump = Math.max(Math.abs(x - from[0]), Math.abs(y - from[1])) > MAX_GLIDE_CELLS;
    this.#from = isJump ? [x, y] : from;
    // Whoever steps faster than the server's pace has to glide faster too.
    this.#glideMs = Math.max(Math.min(nowMs - this.#movedMs, stepMs), MIN_GLIDE_MS);
    this.#movedMs = nowMs;
    this.cell = [x, y];
  }

  /** Where it is drawn, in cells. */
  pointAt(nowMs) {
    const done = Math.min(Math.max(nowMs - this.#movedMs, 0) / this.#glideMs, 1);
    const [from, to] = [this.#from, this.cell];
    return [from[0] + (to[0] - from[0]) * done, from[1] + (to[1] - from[1]) * done];
  }
}

export class Actors {
  #byId = new Map();

  update({ actors, newcomers }, nowMs, stepMs) {
    if (actors === undefined) return;
    for (const [id, name, group] of newcomers) this.#byId.set(id, new Actor(id, name, group));
    const records = new DataView(decodeBase64(actors).buffer);
    const present = new Map();
    for (let start = 0; start < records.byteLength; start += RECORD_BYTES) {
      const actor = this.#byId.get(records.getInt32(start, true));
      actor.moveTo(
        records.getUint16(start + 4, true),
        records.getUint16(start + 6, true),
        nowMs,
        stepMs,
      );
      actor.facing = records.getUint8(start + 8);
      actor.mode = MODE_NAMES[records.getUint8(start + 9)];
      present.set(actor.id, actor);
    }
    this.#byId = present;
  }

  [Symbol.iterator]() {
    return this.#byId.values();
  }

  get(id) {
    return this.#byId.get(id);
  }

  inGroup(group) {
    return [...this].filter((actor) => actor.group === group);
  }

  /** The one drawn nearest to the point, within `reach` cells. Ramparts count as terrain. */
  near([x, y], reach, nowMs) {
    let nearest = null;
    for (const actor of this) {
      const [u, v] = actor.pointAt(nowMs);
      const distance = Math.hypot(u - x, v - y);
      if (distance <= reach && actor.group !== "castle") [nearest, reach] = [actor, distance];
    }
    return nearest;
  }
}

// A search as its kernel noted it, wound to any step. Nothing here searches.
//
// An event opens a cell, or expands one. Each knows the one before it on the same cell, so winding
// either way costs only the events in between. Step N is the moment before expansion N + 1.

import { colour } from "./palette.js";
import { api, apiBytes } from "./server.js";

const [CELL, G, H, PARENT, COLUMNS] = [0, 1, 2, 3, 4]; // as in paths/trace.py
const [BEGUN, EXPANDED] = [-1, -2];
const PATIENCE_MS = 120_000; // the first one waits for the compiler
const INKS = { open: ["good", "b0"], closed: ["player", "58"], earlier: ["player", "24"] };

/** Asks the server for a search on this terrain, and fetches its events. */
export async function loadTrace(terrain, path, request) {
  const report = await api("POST", path, request, PATIENCE_MS);
  const trace = new SearchTrace(terrain, report);
  while (trace.loaded < report.events) {
    trace.add(new Int32Array(await apiBytes(`searches/${report.id}?offset=${trace.loaded}`)));
  }
  return trace;
}

class SearchTrace {
  loaded = 0; // events
  step = 0;
  #events;
  #before; // for each event, the previous one on its cell
  #latest; // for each cell, as far as it is wound
  #newest; // and as far as it is loaded
  #expansions = [];
  #openCounts = []; // at each step
  #openCount = 0;
  #beginnings = []; // a layered route is one search over rooms, and then one for each leg
  #wound = 0; // events
  #legBegan = 0; // the first event of the search that is under way
  #image;
  #inks;

  constructor({ width, height }, report) {
    Object.assign(this, { width, report, picture: new OffscreenCanvas(width, height) });
    this.#events = new Int32Array(report.events * COLUMNS);
    this.#before = new Int32Array(report.events);
    [this.#latest, this.#newest] = [0, 0].map(() => new Int32Array(width * height).fill(-1));
    this.#image = new ImageData(width, height);
    const ink = ([name, [tint, alpha]]) => [name, parseInt(colour(tint).slice(1) + alpha, 16)];
    this.#inks = Object.fromEntries(Object.entries(INKS).map(ink));
  }

  add(page) {
    this.#events.set(page, this.loaded * COLUMNS);
    for (const end = this.loaded + page.length / COLUMNS; this.loaded < end; this.loaded++) {
      const [i, cell] = [this.loaded, this.#get(this.loaded, CELL)];
      [this.#before[i], this.#newest[cell]] = [this.#newest[cell], i];
      if (this.#get(i, PARENT) === BEGUN) {
        this.#beginnings.push(i);
        this.#openCount = 1;
      } else if (this.#get(i, PARENT) === EXPANDED) {
        this.#expansions.push(i);
        this.#openCounts.push(this.#openCount--);
      } else if (this.#before[i] < this.#beginnings.at(-1)) this.#openCount++;
    }
  }

  get steps() {
    return this.#expansions.length;
  }

  get openCount() {
    return this.#openCounts[this.step] ?? this.#openCount;
  }

  /** Which of its searches is under way, from 0. */
  get leg() {
    return this.#beginnings.findLastIndex((event) => event < this.#wound);
  }

  /** The cell that is expanded next, or null at the end. */
  get next() {
    const event = this.#expansions[this.step];
    return event === undefined ? null : this.toCell(this.#get(event, CELL));
  }

  toCell(number) {
    return [number % this.width, Math.floor(number / this.width)];
  }

  /** What the search knows of a cell by now, or null if it has not reached it. */
  about([x, y]) {
    const event = x >= 0 && x < this.width ? (this.#latest[y * this.width + x] ?? -1) : -1;
    if (event < 0) return null;
    const [g, h, state] = [this.#get(event, G), this.#get(event, H), this.#stateOf(event)];
    const isExpanded = this.#get(event, PARENT) === EXPANDED;
    const parent = this.#get(isExpanded ? this.#before[event] : event, PARENT);
    return { g, h, f: g + h, state, parent: parent < 0 ? null : this.toCell(parent) };
  }

  /** From the cell back to where its search began. */
  wayTo(cell) {
    const [cells, state] = [[], (it) => this.about(it)?.state ?? "earlier"];
    for (; cell && state(cell) !== "earlier"; cell = this.about(cell).parent) cells.push(cell);
    return cells;
  }

  windTo(step) {
    this.step = Math.min(step, this.steps);
    const [from, to, leg] = [this.#wound, this.#expansions[this.step] ?? this.loaded, this.leg];
    for (let i = from; i < to; i++) this.#latest[this.#get(i, CELL)] = i;
    for (let i = from - 1; i >= to; i--) this.#latest[this.#get(i, CELL)] = this.#before[i];
    this.#wound = to;
    this.#legBegan = this.#beginnings[this.leg];
    const pixels = new DataView(this.#image.data.buffer);
    for (let i = leg === this.leg ? Math.min(from, to) : 0; i < Math.max(from, to); i++) {
      const cell = this.#get(i, CELL);
      const event = this.#latest[cell];
      pixels.setUint32(4 * cell, event < 0 ? 0 : this.#inks[this.#stateOf(event)]);
    }
    this.picture.getContext("2d").putImageData(this.#image, 0, 0);
  }

  #stateOf(event) {
    if (event < this.#legBegan) return "earlier";
    return this.#get(event, PARENT) === EXPANDED ? "closed" : "open";
  }

  #get(event, column) {
    return this.#events[event * COLUMNS + column];
  }
}

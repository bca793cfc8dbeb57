// The search view: a start and a goal on any map, and one or two searches to step through.
// It covers the page, which stays connected, so your player and its pursuer play on beneath.

import { Camera } from "./camera.js";
import { choose } from "./dialogs.js";
import { byId, reporting, setText } from "./dom.js";
import { watchGestures } from "./gestures.js";
import { t } from "./language.js";
import { SearchPane } from "./search-pane.js";
import { at } from "./words.js";

const MAX_FLIPPED = 400; // cells, which must fit in one request
const ZOOM_STEP = 1.5;
const LONGEST_PLAY_S = 12; // at the speed that a search starts with
const MARGIN_CELLS = 4;

const control = (name) => byId(`search-${name}`);

export class SearchView {
  camera = new Camera();
  panes = ["octile", "manhattan"].map(
    (kind, i) => new SearchPane(this.camera, kind, () => this.#search([this.panes[i]])),
  );
  #session;
  #terrain = null;
  #monster = null;
  #flipped = new Set(); // cells that the user has walled or cleared, by number
  #picked = null;
  #step = 0; // not whole while it plays
  #playedMs = null; // when it last advanced, or null while it is paused
  #isDrawing = false;

  constructor(session) {
    this.#session = session;
    control("panes").append(...this.panes.map((pane) => pane.element));
    this.#connectChoices();
    this.#connectPlayback();
    for (const pane of this.panes) this.#connectCanvas(pane.canvas);
    const { canvas } = this.panes[0];
    new ResizeObserver(() => this.#resize()).observe(canvas);
    byId("open-search").onclick = reporting(() => this.open(session.terrain.id));
    byId("search").onclose = () => this.#play(false);
    session.on("search", ({ detail }) => reporting(() => this.open(detail.map, detail))());
    session.on("change", () => (byId("open-search").disabled = session.status !== "live"));
  }

  /** With a monster, it shows that one's latest search. */
  async open(mapId, monster = null) {
    const isAsItWas = !monster && !this.#monster && this.#terrain?.id === mapId;
    const terrain = await this.#session.terrainOf(mapId);
    byId("search").showModal();
    if (isAsItWas) return;
    [this.#terrain, this.#monster, this.#picked] = [terrain, monster, null];
    this.#flipped.clear();
    control("start").value = control("goal").value = "";
    setText(control("map"), this.#session.mapLabel(mapId));
    control("doors").closest("label").hidden = !terrain.doors.length;
    this.panes.forEach((pane, i) => pane.enter(terrain, i ? null : monster));
    this.camera.setMap(terrain);
    this.#resize();
    this.camera.fit();
    // The server suggests the ends, or the monster had its own. The other pane follows them.
    if (!(await this.#search(this.panes.slice(0, 1)))) return;
    this.#frame();
    await this.#search(this.#shown.slice(1));
  }

  get #shown() {
    return this.panes.slice(0, control("compare").checked ? 2 : 1);
  }

  get #steps() {
    return Math.max(...this.#shown.map((pane) => pane.trace?.steps ?? 0));
  }

  async #search(panes = this.#shown) {
    if (!control("ends").reportValidity() || !panes.length) return false;
    const [start, goal] = ["start", "goal"].map((end) =>
      control(end).value.match(/\d+/g)?.map(Number),
    );
    const [terrain, open_doors, flipped] = [
      this.#terrain,
      control("doors").checked,
      [...this.#flipped],
    ];
    const ground = { map: terrain.id, start, goal, open_doors, flipped };
    const [isFound] = await Promise.all(
      panes.map((it) => it.search(terrain, ground, this.#monster)),
    );
    if (isFound) {
      for (const end of ["start", "goal"]) control(end).value ||= at(panes[0].trace.report[end]);
      const speeds = [...control("speed").options].map((option) => Number(option.value));
      control("speed").value =
        speeds.find((it) => it * LONGEST_PLAY_S >= this.#steps) ?? speeds.at(-1);
    }
    this.#goTo(Infinity);
    return isFound;
  }

  /** The ends or the ground have changed, so it is no longer the monster's search. */
  #searchAnew() {
    this.panes[0].forgetMonster();
    return this.#search();
  }

  /** Brings the window, or else the route, into view. */
  #frame() {
    const { trace } = this.panes[0];
    const { window, route, start, goal } = trace.report;
    const cells = window
      ? [window.cell, window.cell.map((value) => value + window.size - 1)]
      : [start, goal, ...(route?.cells ?? []).map((number) => trace.toCell(number))];
    this.camera.frame(cells, window ? 1 : MARGIN_CELLS);
    this.#redraw();
  }

  #connectChoices() {
    control("map").onclick = reporting(async () => {
      const { world } = this.#session;
      const maps = world.maps.map(({ id }) => ({ id, label: this.#session.mapLabel(id) }));
      const map = await choose(t("Search on a map", "选择寻路的地图"), maps, () => "");
      if (map) await this.open(map.id);
    });
    for (const end of ["start", "goal"]) {
      control(end).onchange = async () => (await this.#searchAnew()) && this.#frame();
    }
    control("doors").onchange = () => this.#searchAnew();
    control("compare").onchange = async () => {
      this.panes[1].element.hidden = !control("compare").checked;
      this.#resize();
      if (this.panes[0].trace) this.#frame();
      await this.#search(this.#shown.slice(1));
      this.#goTo(this.#step);
    };
    control("compare").checked = false;
    this.panes[1].element.hidden = true;
  }

  #connectCanvas(canvas) {
    const { camera } = this;
    const moving =
      (move) =>
      (...values) => {
        move(...values);
        this.#redraw();
      };
    const zoom = moving((factor, pixel) => camera.zoom(factor, pixel));
    for (const [name, factor] of [
      ["zoom-in", ZOOM_STEP],
      ["zoom-out", 1 / ZOOM_STEP],
    ]) {
      control(name).onclick = () => {
        zoom(factor);
        this.#keepInView(this.#picked);
      };
    }
    const tap = (pixel) => this.#tap(camera.toPoint(pixel).map(Math.round));
    const pan = moving((pixels) => camera.pan(pixels));
    watchGestures(canvas, { pan, zoom, tap, doubleTap: tap, hover() {} });
  }

  #tap(cell) {
    if (!this.#terrain.contains(cell)) return;
    const [tool, number] = [control("tool").value, cell[1] * this.#terrain.width + cell[0]];
    if (tool === "inspect") {
      this.#picked = this.#picked && at(this.#picked) === at(cell) ? null : cell;
      return this.#redraw();
    }
    if (tool !== "wall") control(tool).value = at(cell);
    else if (!this.#flipped.delete(number)) {
      this.#flipped = new Set([...this.#flipped, number].slice(-MAX_FLIPPED));
    }
    this.#searchAnew();
  }

  #connectPlayback() {
    const jumps = { first: -Infinity, back: -1, forward: 1, last: Infinity };
    for (const [name, steps] of Object.entries(jumps)) {
      control(name).onclick = () => {
        this.#goTo(Math.floor(this.#step) + steps);
        this.#keepInView();
      };
    }
    control("step").oninput = () => this.#goTo(Number(control("step").value));
    control("play").onclick = () => {
      if (this.#step >= this.#steps) this.#step = 0;
      this.#play(this.#playedMs === null);
    };
  }

  /** That cell, or else the next to be expanded. */
  #keepInView(cell) {
    const { trace } = this.panes[0];
    trace?.windTo(Math.floor(this.#step));
    if (!(cell ??= trace?.next)) return;
    const isOut = (pixel, axis) =>
      pixel < this.camera.scale || pixel > this.camera.size[axis] - this.camera.scale;
    if (this.camera.toPixel(cell).some(isOut)) this.camera.follow(cell);
  }

  #goTo(step) {
    this.#step = Math.min(Math.max(step, 0), this.#steps);
    this.#play(false);
  }

  #play(isPlaying) {
    this.#playedMs = isPlaying ? performance.now() : null;
    setText(control("play"), isPlaying ? t("Pause", "暂停") : t("Play", "播放"));
    this.#redraw();
  }

  #resize() {
    const { canvas } = this.panes[0];
    this.camera.resize([canvas.clientWidth || 1, canvas.clientHeight || 1]);
    this.#redraw();
  }

  #redraw() {
    if (this.#isDrawing || !this.#terrain) return;
    this.#isDrawing = true;
    requestAnimationFrame(() => {
      this.#isDrawing = false;
      if (this.#playedMs !== null) {
        const seconds = (performance.now() - this.#playedMs) / 1000;
        this.#step = Math.min(this.#step + seconds * control("speed").value, this.#steps);
        this.#play(this.#step < this.#steps);
      }
      const step = Math.floor(this.#step);
      Object.assign(control("step"), { max: this.#steps, value: step });
      setText(control("count"), `${step} / ${this.#steps}`);
      for (const pane of this.#shown) pane.draw(this.#terrain, step, this.#picked);
    });
  }
}

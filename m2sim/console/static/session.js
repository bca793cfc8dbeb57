// All that the page knows, and what its user has chosen. Panels listen for "world" (a new
// connection), "frame" and "change" (anything that they may show).

import { Actors } from "./actors.js";
import { Camera } from "./camera.js";
import { showTab, toast } from "./dom.js";
import { api, Link, sentence } from "./server.js";
import { Terrain } from "./terrain.js";

const RECONNECT_MS = 1500;

export class Session extends EventTarget {
  camera = new Camera();
  actors = new Actors();
  status = "connecting"; // then "live" or "lost"
  world = null;
  terrain = null;
  frame = null;
  mapState = null;
  selection = {}; // one of { actorId, details, isGone }, { cell } and { kick }, or none
  followedId = 0;
  playerToMove = null;
  #link = null;
  #wantedMap = null;
  #arrival = null; // a map that has loaded, and is shown from the next frame on

  get you() {
    return this.status === "live" && this.frame.you?.id ? this.frame.you : null;
  }

  on(type, listener) {
    this.addEventListener(type, listener);
  }

  send(wish) {
    this.#link?.send(wish);
  }

  async run() {
    for (;;) {
      if (await this.#prepare().catch(() => false)) {
        this.#link = new Link({
          onOpen: () => this.#askForFrame(),
          onMessage: (message) =>
            message.error ? toast(sentence(message.error)) : this.#take(message),
        });
        await this.#link.ended;
      }
      this.#change({ status: "lost" });
      await new Promise((resolve) => setTimeout(resolve, RECONNECT_MS));
    }
  }

  // Choosing

  /** With a point, the camera closes in on it. */
  async showMap(id, point) {
    this.#wantedMap = id;
    if (id === this.terrain?.id) {
      this.#arrival = null;
      if (point) this.camera.closeIn(point);
      return;
    }
    const terrain = await loadTerrain(id);
    if (this.#wantedMap === id) this.#arrival = { terrain, point };
  }

  select(selection) {
    if (selection.actorId || selection.cell || selection.kick) showTab("inspect");
    this.#change({ selection, playerToMove: null });
  }

  follow(followedId) {
    this.#change({ followedId });
  }

  async watch({ id, map, cell }) {
    this.select({ actorId: id });
    this.follow(id);
    await this.showMap(map, cell);
  }

  async explain(kickId) {
    const kick = await api("GET", `kicks/${kickId}`);
    this.select({ kick });
    this.follow(0);
    await this.showMap(kick.map, kick.cell);
  }

  chooseWhereToMove(playerToMove) {
    this.#change({ playerToMove, followedId: 0 });
  }

  walkTo([x, y]) {
    if (!this.you) return toast("Join first, and your player will walk there.");
    this.send({ go: { map: this.terrain.id, x, y } });
    this.follow(this.you.id);
  }

  // Keeping up

  /** The server may have restarted with another world, so nothing is taken over but the view. */
  async #prepare() {
    const world = await api("GET", "world");
    const asked = new URLSearchParams(location.hash.slice(1)).get("map");
    const id = world.maps.some((map) => map.id === asked) ? asked : world.start_map;
    const terrain = await loadTerrain(id).catch(() => loadTerrain(world.start_map));
    Object.assign(this, { world, selection: {}, followedId: 0, playerToMove: null });
    this.#wantedMap = terrain.id;
    this.#arrival = { terrain };
    this.dispatchEvent(new Event("world"));
    return true;
  }

  #askForFrame() {
    if (this.#arrival) this.#enter(this.#arrival);
    this.send({ watch: this.terrain.id, select: this.selection.actorId ?? 0 });
  }

  #enter({ terrain, point }) {
    this.camera.setMap(terrain);
    if (point) this.camera.closeIn(point);
    else if (terrain.id !== this.terrain?.id) this.camera.fit();
    if (this.selection.cell) this.selection = {};
    Object.assign(this, { terrain, actors: new Actors(), mapState: null });
    this.#arrival = null;
    history.replaceState(null, "", `#${new URLSearchParams({ map: terrain.id })}`);
  }

  #take(frame) {
    const previousYou = this.you;
    Object.assign(this, { frame, status: "live", mapState: frame.state ?? this.mapState });
    this.terrain.update(frame);
    this.actors.update(frame, performance.now(), this.world.step_ms);
    frame.notices.forEach(toast);
    this.#keepUpWithSelection(frame);
    if (this.you && this.you.id !== previousYou?.id) {
      this.followedId = this.you.id;
      this.showMap(this.you.map, this.you.cell).catch(complain);
    }
    const followed = [this.you, frame.selected].find((actor) => actor?.id === this.followedId);
    if (followed && followed.map !== this.#wantedMap) {
      this.showMap(followed.map, followed.cell).catch(complain);
    }
    this.dispatchEvent(new Event("frame"));
    this.#change({});
    this.#askForFrame();
  }

  #keepUpWithSelection({ select, selected, feed }) {
    const { selection } = this;
    const kick = feed.find(
      (entry) => entry.type === "kick" && entry.player_id === selection.actorId,
    );
    if (kick) this.explain(kick.id).catch(complain);
    else if (select === selection.actorId) {
      Object.assign(selection, selected ? { details: selected } : { isGone: true });
    }
  }

  #change(fields) {
    Object.assign(this, fields);
    this.dispatchEvent(new Event("change"));
  }
}

const complain = (error) => toast(error.message);
const loadTerrain = async (id) => new Terrain(await api("GET", `maps/${encodeURIComponent(id)}`));

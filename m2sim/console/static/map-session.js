// What M2's page knows besides: the map and its frames. It adds the events "frame", "notice" (a
// text for the user), "refusal" (of something sent) and "search" (a monster's is asked for), and a
// { cell } may be selected too.

import { Actors } from "./actors.js";
import { Camera } from "./camera.js";
import { toast } from "./dom.js";
import { t } from "./language.js";
import { Link } from "./link.js";
import { api, explanation } from "./server.js";
import { RETRY_MS, Session } from "./session.js";
import { Terrain } from "./terrain.js";
import { at } from "./words.js";

export class MapSession extends Session {
  camera = new Camera();
  actors = new Actors();
  world = null;
  terrain = null;
  frame = null;
  mapState = null;
  followedId = 0;
  trackedId = 0; // frames describe this actor too, whatever is selected
  playerToMove = null;
  monsterKind = null; // the last one chosen
  #link = null;
  #mapTitles = new Map();
  #wantedMap = null;
  #arrival = null; // a map that has loaded, and is shown from the next frame on

  get you() {
    return this.status === "live" && this.frame.you?.id ? this.frame.you : null;
  }

  send(message) {
    this.#link?.send(message);
  }

  /** Shows the text over the map, and keeps it in the chat. */
  notify(text) {
    toast(text);
    this.dispatchEvent(new CustomEvent("notice", { detail: text }));
  }

  mapLabel(id) {
    const title = this.#mapTitles.get(id);
    return title && title !== id ? `${title} (${id})` : id;
  }

  remarkOn(player) {
    return this.mapLabel(player.map);
  }

  async terrainOf(id) {
    return id === this.terrain.id ? this.terrain : loadTerrain(id);
  }

  async run() {
    for (;;) {
      const obstacle = await this.#prepare().catch(() => "lost");
      if (!obstacle) {
        this.#link = new Link({
          onOpen: () => this.#askForFrame(),
          onMessage: (message) =>
            message.error ? this.#takeRefusal(message) : this.#take(message),
        });
        await this.#link.ended;
      }
      this.change({ status: obstacle ?? "lost", playerToMove: null });
      await new Promise((resolve) => setTimeout(resolve, RETRY_MS));
    }
  }

  // Choosing

  /** With a point, the camera closes in on it. */
  async showMap(id, point) {
    this.#wantedMap = id;
    const terrain = await this.terrainOf(id).catch((error) => {
      if (this.#wantedMap === id) [this.#wantedMap, this.followedId] = [this.terrain.id, 0];
      throw error;
    });
    if (this.#wantedMap !== id) return;
    // Frames hold only what has changed, so the map that is shown must not be entered afresh.
    const isShown = id === this.terrain.id;
    this.#arrival = isShown ? null : { terrain, point };
    if (isShown && point) this.camera.closeIn(point);
  }

  select(selection, options) {
    this.playerToMove = null;
    super.select(selection, options);
  }

  follow(followedId) {
    this.change({ followedId });
  }

  async watch({ id, map, cell }) {
    this.select({ actorId: id });
    this.follow(id);
    await this.showMap(map, cell);
  }

  async explain(kickId) {
    const kick = await super.explain(kickId);
    if (!kick) return;
    this.follow(0);
    await this.showMap(kick.map, kick.cell);
  }

  chooseWhereToMove(playerToMove) {
    this.change({ playerToMove, followedId: 0 });
  }

  chooseMonsterKind(monsterKind) {
    this.change({ monsterKind });
  }

  walkTo([x, y]) {
    if (!this.you)
      return toast(
        t("Join first, and your player will walk there.", "请先进入游戏，你的角色才能走过去。"),
      );
    this.send({ go: { map: this.terrain.id, x, y } });
    this.follow(this.you.id);
  }

  // Keeping up

  /**
   * The server may have restarted with another world, so nothing is taken over but the view.
   * Returns the status that keeps the page from connecting, if there is one.
   */
  async #prepare() {
    const world = (this.server = this.world = await api("GET", "world"));
    if (world.open_pages >= world.max_pages) return "full";
    this.#mapTitles = new Map(world.maps.map(({ id, title }) => [id, title]));
    const asked = new URLSearchParams(location.hash.slice(1)).get("map");
    const id = world.maps.some((map) => map.id === asked) ? asked : world.start_map;
    const terrain = await loadTerrain(id).catch(() => loadTerrain(world.start_map));
    Object.assign(this, { selection: {}, followedId: 0, trackedId: 0, playerToMove: null });
    this.#wantedMap = terrain.id;
    this.#arrival = { terrain };
    this.emit("connect");
    return null;
  }

  #askForFrame() {
    if (this.#arrival) this.#enter(this.#arrival);
    const select = this.selection.actorId ?? 0;
    this.send({ watch: this.terrain.id, select, track: this.trackedId });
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

  #takeRefusal(refusal) {
    this.notify(explanation(refusal));
    this.emit("refusal");
  }

  #take(frame) {
    const previousYou = this.you;
    Object.assign(this, { frame, status: "live", mapState: frame.state ?? this.mapState });
    this.terrain.update(frame);
    this.actors.update(frame, performance.now(), this.world.step_ms);
    frame.notices.forEach((text) => this.notify(text));
    this.#keepUpWithSelection(frame);
    if (this.you) this.#keepUpWithYou(this.you, previousYou);
    const followed = [this.you, frame.selected].find((actor) => actor?.id === this.followedId);
    if (followed && followed.map !== this.#wantedMap) {
      this.showMap(followed.map, followed.cell).catch(complain);
    }
    if (frame.feed.some((entry) => entry.rule)) this.emit("kick");
    this.emit("frame");
    this.emit("change");
    this.#askForFrame();
  }

  /** The view goes along to another map, unless it was somewhere else already. */
  #keepUpWithYou(you, before) {
    const isNew = you.id !== before?.id;
    if (!isNew && you.map === before.map) return;
    if (!isNew)
      this.notify(
        t(
          `You are now at ${at(you.cell)} on ${this.mapLabel(you.map)}.`,
          `你已到达 ${this.mapLabel(you.map)} ${at(you.cell)}。`,
        ),
      );
    if (isNew || [before.map, you.map].includes(this.#wantedMap)) {
      this.followedId = you.id;
      this.showMap(you.map, you.cell).catch(complain);
    }
  }

  #keepUpWithSelection({ select, selected, feed }) {
    const { selection } = this;
    const kick = feed.find(
      (entry) => entry.type === "kick" && entry.player_id === selection.actorId,
    );
    if (kick) this.explain(kick.id).catch(complain);
    else if (select === selection.actorId) {
      const target = selection.details?.target;
      if (target && target.id !== selected?.target?.id) selection.lostTarget = target.name;
      if (selected?.target && selected.target.name === selection.lostTarget)
        selection.lostTarget = null;
      Object.assign(selection, selected ? { details: selected } : { isGone: true });
    }
  }
}

const complain = (error) => toast(error.message);
const loadTerrain = async (id) => new Terrain(await api("GET", `maps/${encodeURIComponent(id)}`));

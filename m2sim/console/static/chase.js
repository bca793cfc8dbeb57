// The Monster chase button: one monster at a time, set on one player, and word of how it ends.

import { t } from "./language.js";
import { api } from "./server.js";
import { at } from "./words.js";

const [AMBUSH_NEAREST, AMBUSH_FURTHEST] = [6, 9]; // cells, so that the chase starts with a search

export class Chase {
  #session;
  #prey = null; // while the monster is after them
  #isStarting = false;

  constructor(session) {
    this.#session = session;
    session.on("connect", () => {
      const { run, id } = JSON.parse(sessionStorage.chaser ?? "{}");
      if (run === session.world.run) session.trackedId = id;
    });
    session.on("frame", () => this.#tellIfOver(session.frame));
  }

  async start() {
    if (this.#isStarting) return;
    this.#isStarting = true;
    await this.#start().finally(() => (this.#isStarting = false));
  }

  async #start() {
    const session = this.#session;
    const prey = session.you ?? nearestPlayer(session);
    const map = prey.map ?? session.terrain.id;
    const [x, y] = ambush(await session.terrainOf(map), prey.cell);
    const { trackedId, frame } = session;
    const isGone = !trackedId || (frame.track === trackedId && !frame.tracked);
    if (!isGone) await api("DELETE", `monsters/${trackedId}`).catch(unlessGone);
    const kind =
      session.world.monster_kinds.find(({ chases }) => chases)?.name ?? t("Monster", "怪物");
    const monster = await api("POST", "spawn", { kind, map, x, y, target: prey.id });
    [session.trackedId, this.#prey] = [monster.id, prey];
    sessionStorage.chaser = JSON.stringify({ run: session.world.run, id: monster.id });
    await session.watch(monster);
  }

  #tellIfOver({ track, tracked }) {
    const [session, prey] = [this.#session, this.#prey];
    if (!prey || track !== session.trackedId || tracked?.target?.id === prey.id) return;
    this.#prey = null;
    if (!tracked || tracked.mode === "dead") return;
    const next = tracked.target
      ? t(`, and turned to ${tracked.target.name}`, `，转而追击 ${tracked.target.name}`)
      : "";
    session.notify(
      t(
        `${tracked.name} has given up on ${prey.name}${next}.`,
        `${tracked.name} 放弃了 ${prey.name}${next}。`,
      ),
    );
  }
}

function unlessGone(error) {
  if (error.cause !== 404) throw error;
}

/** The selected one, or else the one nearest to the middle of the view. */
function nearestPlayer({ actors, selection, camera }) {
  const [players, [u, v]] = [actors.inGroup("players"), camera.centre];
  const distance = ({ id, cell: [x, y] }) =>
    id === selection.actorId ? -1 : Math.hypot(x - u, y - v);
  if (players.length) return players.sort((a, b) => distance(a) - distance(b))[0];
  throw new Error(
    t(
      "A monster needs someone on this map to chase. Join, or start a crowd.",
      "这张地图上没有可追击的玩家。请先进入游戏，或启动一群正常玩家。",
    ),
  );
}

/** A cell near the prey from which the way is as roundabout as can be, to show A* at work. */
function ambush(terrain, prey) {
  const closed = new Set(
    terrain.doors
      .filter((door) => !terrain.isOpen(door))
      .flat()
      .map(at),
  );
  const seen = new Set([at(prey), ...closed]);
  const queue = [{ cell: prey, steps: 0 }];
  let [best, bestScore] = [prey, -Infinity];
  for (const { cell, steps } of queue) {
    const [dx, dy] = cell.map((value, axis) => Math.abs(value - prey[axis]));
    const range = Math.max(dx, dy);
    if (range > AMBUSH_FURTHEST) continue;
    const score = 10 * (steps - dx - dy) + range - (range < AMBUSH_NEAREST ? 1000 : 0);
    if (score > bestScore) [best, bestScore] = [cell, score];
    for (const [u, v] of [
      [1, 0],
      [-1, 0],
      [0, 1],
      [0, -1],
    ]) {
      const next = [cell[0] + u, cell[1] + v];
      if (seen.has(at(next)) || terrain.groundAt(next) === "wall") continue;
      seen.add(at(next));
      queue.push({ cell: next, steps: steps + 1 });
    }
  }
  return best;
}

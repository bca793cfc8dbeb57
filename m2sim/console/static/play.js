// The Play panel: your own player, and the buttons that start bots and a chase.

import { byId, h, reporting, setText } from "./dom.js";
import { api } from "./server.js";
import { at } from "./words.js";

const CROWD = 15;
const [AMBUSH_NEAREST, AMBUSH_FURTHEST] = [6, 9]; // cells, so that the chase starts with a search

export function connectPlay(session) {
  const onSubmit = (id, action) =>
    byId(id).addEventListener("submit", (event) => {
      event.preventDefault();
      action();
    });
  onSubmit("join", () => session.send({ join: byId("name").value }));
  onSubmit("say", () => {
    session.send({ say: byId("words").value });
    byId("words").value = "";
  });
  byId("leave").onclick = () => session.send({ leave: true });
  byId("find-me").onclick = reporting(() => session.watch(session.you));
  byId("chase").onclick = reporting(() => startChase(session));
  byId("stop-bots").onclick = reporting(() => api("DELETE", "bots"));
  for (const button of document.querySelectorAll("[data-bots]")) {
    button.onclick = reporting(() => startBots(session, button.dataset.bots));
  }

  const name = h("span");
  byId("find-me").append(h("i.disc.you"), name);
  session.on("change", () => {
    const { you, world, status } = session;
    const obstacle = world?.cannot_play ?? "";
    const wasJoining = byId("join").contains(document.activeElement);
    setText(byId("cannot-play"), obstacle);
    byId("cannot-play").hidden = !obstacle;
    byId("play-controls").disabled = status !== "live";
    for (const control of document.querySelectorAll("#join > *, #stop-bots, [data-bots]")) {
      control.disabled = Boolean(obstacle);
    }
    byId("join").hidden = Boolean(you);
    byId("playing").hidden = !you;
    if (you && wasJoining) byId("map").focus({ focusVisible: false });
    setText(name, you?.name ?? "");
    setText(byId("play-hint"), hint(you));
  });
}

function hint(you) {
  if (!you) return "A real client, through the real gate.";
  if (you.goal) return `Walking to ${at([you.goal.x, you.goal.y])} on ${you.goal.map}…`;
  return "Double-click the map to walk.";
}

async function startBots(session, kind) {
  const isCrowd = kind === "honest";
  const { first } = await api("POST", "bots", { kind, count: isCrowd ? CROWD : 1 });
  if (!first) return;
  if (!isCrowd) await session.watch(first);
  else if (!session.you) await session.showMap(first.map, first.cell);
}

async function startChase(session) {
  const { actors, selection, you, terrain, world } = session;
  const candidates = [actors.get(selection.actorId), actors.get(you?.id), ...actors];
  const prey = candidates.find((actor) => actor?.group === "players");
  if (!prey)
    throw new Error("A monster needs someone on this map to chase. Join, or start a crowd.");
  const kind = world.monster_kinds.find(({ chases }) => chases)?.name ?? "Monster";
  const [x, y] = ambush(terrain, prey.cell);
  await session.watch(await api("POST", "spawn", { kind, map: terrain.id, x, y }));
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

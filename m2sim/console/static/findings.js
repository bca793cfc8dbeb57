// What the inspector says about a monster or a cell.

import { h } from "./dom.js";
import { facts } from "./evidence.js";
import { MODES } from "./modes.js";
import { at, count } from "./words.js";

export function aboutMonster(monster, lostTarget) {
  const { label, tint, text } = MODES[monster.mode];
  const { target, window, path } = monster;
  const range =
    target && Math.max(...target.cell.map((value, axis) => Math.abs(value - monster.cell[axis])));
  return [
    h("p", h(`span.tag.${tint}`, label)),
    h("p", text),
    facts({
      Target: target ? `${target.name}, ${count(range, "cell")} away` : "none",
      "Gave up on": lostTarget,
      Path: window && `${count(path.length, "step")} left`,
      Window:
        window &&
        `${at(window.cell)} to ${at(window.cell.map((value) => value + window.size - 1))}`,
      Temper: monster.hostile ? "hostile on sight" : "peaceful until struck",
      Health: `${monster.hp} of ${monster.max_hp}`,
    }),
    h("p.hint", "If it came from the folder's spawns, it returns some time after it is removed."),
  ];
}

export function aboutCell(session, cell, { door, portal }) {
  const { terrain } = session;
  const isInWall = door && terrain.groundAt(cell) === "wall";
  const [beside] = isInWall ? terrain.portalsBeside(door) : [];
  const effect = beside
    ? `Closed, it shuts the portal beside it, which leads to ${session.mapLabel(beside.to_map)}.`
    : "No portal is beside it.";
  const target = portal && `${at(portal.to_cell)} on ${session.mapLabel(portal.to_map)}`;
  return [
    portal && facts({ "Leads to": target }),
    isInWall && h("p", `This door lies on a wall cell, where nobody can step. ${effect}`),
    h("p.hint", "Spawned monsters, and doors and gates that are set here, end with a restart."),
  ];
}

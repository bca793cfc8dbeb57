// What the Inspect panel shows at M2 besides players and kicks: cells, monsters and NPCs.

import { choose } from "./dialogs.js";
import { byId } from "./dom.js";
import { aboutCell, aboutMonster } from "./findings.js";
import { button, describeSelection, title } from "./inspector.js";
import { MODES } from "./modes.js";
import { api } from "./server.js";
import { at } from "./words.js";

const INVITATION =
  "Select a monster to see its search, a player to see their moves, or a cell to act on it.";

export function describeWorld(session) {
  const { cell, details, isGone } = session.selection;
  if (cell) return describeCell(session, cell);
  if (details && !isGone) return describeActor(session, details);
  return describeSelection(session, INVITATION);
}

function describeActor(session, actor) {
  const follow =
    session.followedId === actor.id
      ? button("Unfollow", "first", () => session.follow(0))
      : button("Follow", "first", () => session.watch(session.selection.details));
  const view = { key: `actor ${actor.id}`, actions: [follow] };
  if (actor.group === "monsters") {
    view.actions.push(button("Remove", "second", () => api("DELETE", `monsters/${actor.id}`)));
    const findings = aboutMonster(actor, session.selection.lostTarget);
    return { ...view, title: title(`diamond.${MODES[actor.mode].tint}`, actor.name, actor), findings };
  }
  if (actor.group !== "players") return { ...view, title: title("disc.npc", actor.name, actor) };
  const move = () => {
    session.chooseWhereToMove(actor);
    byId("map").focus();
  };
  const player = describeSelection(session);
  const actions = [follow, button("Move…", "second", move), ...player.actions];
  const icon = actor.id === session.you?.id ? "disc.you" : "disc.player";
  return { ...player, actions, title: title(icon, actor.name, actor) };
}

function describeCell(session, cell) {
  const { terrain, you } = session;
  const found = terrain.survey(cell);
  const { name, tint, door, rampart, portal } = found;
  const [map, [x, y]] = [terrain.id, cell];
  const toggle = (thing, isOpen, place) =>
    button(`${isOpen ? "Close" : "Open"} the ${thing}`, "right", () =>
      api("POST", thing, { ...place, open: !isOpen }),
    );
  const lookThrough = () => {
    session.follow(0);
    return session.showMap(portal.to_map, portal.to_cell);
  };
  return {
    key: `cell ${map} ${at(cell)}`,
    title: title(tint, name[0].toUpperCase() + name.slice(1), { map, cell }),
    actions: [
      button("Walk here", "left.primary", you && (() => session.walkTo(cell))),
      door && toggle("door", terrain.isOpen(door), { map, x, y }),
      !door && rampart?.is_gate && toggle("gate", rampart.stance !== "closed", { map }),
      ...spawnButtons(session, { map, x, y }),
      portal && button("Look through", door ? "left" : "right.top", lookThrough),
    ],
    findings: aboutCell(session, cell, found),
  };
}

function spawnButtons(session, place) {
  const kinds = session.world.monster_kinds;
  const preferred = kinds.find(({ name }) => name === session.monsterKind);
  const kind = (preferred ?? kinds.find(({ chases }) => chases) ?? kinds[0])?.name ?? "Monster";
  const chooseKind = async () => {
    const items = kinds.map(({ name, chases }) => ({ id: name, label: name, chases }));
    const noteOf = ({ chases }) => (chases ? "chases" : "");
    const chosen = await choose("Kind of monster", items, noteOf);
    if (chosen) session.chooseMonsterKind(chosen.id);
  };
  const spawn = async () => {
    const { id } = await api("POST", "spawn", { kind, ...place });
    session.select({ actorId: id });
  };
  const picker = button(kind, "left.picker", kinds.length > 1 && chooseKind);
  picker.ariaLabel = `Kind of monster: ${kind}`;
  return [picker, button("Spawn here", "right", spawn)];
}

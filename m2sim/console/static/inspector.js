// The Inspect panel: what is selected, and what can be done to it.

import { askForBan } from "./ban-form.js";
import { choose, confirm } from "./dialogs.js";
import { byId, h, patch, reporting } from "./dom.js";
import { aboutCell, aboutKick, aboutMonster, aboutPlayer } from "./findings.js";
import { api } from "./server.js";
import { at, MODES } from "./words.js";

export function connectInspector(session) {
  const [subject, findings] = [byId("subject"), byId("findings")];
  session.on("change", () => {
    const { key = "", title, actions, ...view } = describe(session);
    if (subject.dataset.key !== key) byId("inspector").scrollTop = 0;
    patch(subject, [title, actions && h("div.actions", actions)], key);
    patch(findings, view.findings ?? []);
  });
}

function describe(session) {
  const { cell, kick, actorId, details, isGone } = session.selection;
  if (cell) return describeCell(session, cell);
  if (kick) return describeKick(session, kick);
  if (isGone)
    return { title: h("p.empty", `${details?.name ?? "That player"} is no longer in the world.`) };
  if (details) return describeActor(session, details);
  const invitation =
    "Select a monster to see its search, a player to see their moves, or a cell to act on it.";
  return { title: !actorId && h("p.empty", invitation) };
}

function title(icon, name, { map, cell }) {
  return h("h3", h(`i.${icon}`), h("span", name), h("small", `${at(cell)} on ${map}`));
}

/** Its style gives it a fixed place among the actions. Without an action it is disabled. */
function button(label, style, action) {
  return h(`button.${style}`, { onclick: reporting(action), disabled: !action }, label);
}

function banButton(character, { account, address, certified }) {
  const ban = () => askForBan({ character, account, address, certified });
  return button("Ban…", "fourth.danger", ban);
}

function describeKick(session, kick) {
  return {
    key: `kick ${kick.id}`,
    title: title("cross.kick", kick.player, kick),
    actions: [banButton(kick.player, kick)],
    findings: aboutKick(kick, session.world),
  };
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
  const kick = async () => {
    const consequence = "They are disconnected, and can log in again at once. A ban keeps them out.";
    if (await confirm(`Kick ${actor.name}?`, consequence, "Kick"))
      await api("POST", "kick", { player: actor.id });
  };
  view.actions.push(
    button("Move…", "second", move),
    button("Kick…", "third.danger", kick),
    banButton(actor.name, actor),
  );
  const icon = actor.id === session.you?.id ? "disc.you" : "disc.player";
  const findings = aboutPlayer(actor, session.frame.now_ms, session.world);
  return { ...view, title: title(icon, actor.name, actor), findings };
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

// The Inspect panel: what is selected, and what can be done to it.

import { byId, h, reporting } from "./dom.js";
import { aboutKick, aboutMonster, aboutPlayer, facts } from "./findings.js";
import { api } from "./server.js";
import { at, MODES } from "./words.js";

let monsterKind = null; // the last one chosen

export function connectInspector(session) {
  const [subject, findings] = [byId("subject"), byId("findings")];
  session.on("change", () => {
    const view = describe(session);
    patch(subject, [view.title, view.actions && h("div.actions", view.actions)], view.key);
    patch(findings, view.findings ?? []);
  });
}

/**
 * Replaces only the children that differ, so that a button survives from press to release.
 * Equal buttons may act on different things: `key` says on what.
 */
function patch(parent, children, key = "") {
  const fresh = children.filter(Boolean);
  if (parent.dataset.key !== key || parent.children.length !== fresh.length) {
    parent.dataset.key = key;
    return parent.replaceChildren(...fresh);
  }
  fresh.forEach((child, i) => {
    const old = parent.children[i];
    if (old.isEqualNode(child)) return;
    const focused = [...old.children].indexOf(document.activeElement);
    old.replaceWith(child);
    child.children[focused]?.focus();
  });
}

function describe(session) {
  const { cell, kick, actorId, details, isGone } = session.selection;
  if (cell) return describeCell(session, cell);
  if (kick) {
    const findings = aboutKick(kick, session.world.max_lead_ms);
    return { title: title("cross.kick", kick.player, kick), findings };
  }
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

function button(label, action, style = "") {
  return h(`button${style}`, { onclick: reporting(action) }, label);
}

function describeActor(session, actor) {
  const follow =
    session.followedId === actor.id
      ? button("Stop following", () => session.follow(0))
      : button("Follow", () => session.watch(session.selection.details));
  const view = { key: `actor ${actor.id}`, actions: [follow] };
  if (actor.group === "monsters") {
    const icon = `diamond.${MODES[actor.mode].tint}`;
    return { ...view, title: title(icon, actor.name, actor), findings: aboutMonster(actor) };
  }
  if (actor.group !== "players") return { ...view, title: title("disc.npc", actor.name, actor) };
  const move = () => {
    session.chooseWhereToMove(actor);
    byId("map").focus();
  };
  view.actions.push(
    button("Move…", move),
    button("Kick", () => api("POST", "kick", { player: actor.id }), ".danger"),
  );
  const icon = actor.id === session.you?.id ? "disc.you" : "disc.player";
  const findings = aboutPlayer(actor, session.frame.now_ms, session.world.max_lead_ms);
  return { ...view, title: title(icon, actor.name, actor), findings };
}

function describeCell(session, cell) {
  const { terrain, you, world } = session;
  const { name, tint, door, rampart, portal } = terrain.survey(cell);
  const [map, [x, y]] = [terrain.id, cell];
  const toggle = (thing, isOpen, place) =>
    button(`${isOpen ? "Close" : "Open"} the ${thing}`, () =>
      api("POST", thing, { ...place, open: !isOpen }),
    );
  const goThrough = () => {
    session.follow(0);
    return session.showMap(portal.to_map, portal.to_cell);
  };
  return {
    key: `cell ${map} ${at(cell)}`,
    title: title(tint, name[0].toUpperCase() + name.slice(1), { map, cell }),
    actions: [
      you && button("Walk here", () => session.walkTo(cell), ".primary"),
      door && toggle("door", terrain.isOpen(door), { map, x, y }),
      rampart?.is_gate && toggle("gate", rampart.stance !== "closed", { map }),
      portal && button("Look through", goThrough),
      spawner(world.monster_kinds, async (kind) => {
        const { id } = await api("POST", "spawn", { kind, map, x, y });
        session.select({ actorId: id });
      }),
    ],
    findings: [portal && facts({ "Leads to": `${at(portal.to_cell)} on ${portal.to_map}` })],
  };
}

function spawner(kinds, spawn) {
  const names = kinds.length ? kinds.map(({ name }) => name) : ["Monster"];
  const choice = h(
    "select",
    { ariaLabel: "Kind of monster" },
    names.map((name) => new Option(name)),
  );
  choice.value = names.includes(monsterKind)
    ? monsterKind
    : (kinds.find((k) => k.chases)?.name ?? names[0]);
  choice.onchange = () => (monsterKind = choice.value);
  return h(
    "div.row",
    choice,
    button("Spawn here", () => spawn(choice.value)),
  );
}

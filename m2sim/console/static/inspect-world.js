// What the Inspect panel shows at M2 besides players and kicks: cells, monsters and NPCs.

import { choose } from "./dialogs.js";
import { byId } from "./dom.js";
import { aboutCell, aboutMonster } from "./findings.js";
import { button, describeSelection, title } from "./inspector.js";
import { t } from "./language.js";
import { MODES } from "./modes.js";
import { api } from "./server.js";
import { at } from "./words.js";

const INVITATION = t(
  "Select a monster to see its search, a player to see their moves, or a cell to act on it.",
  "选择怪物可查看寻路，选择玩家可查看移动，选择格子可对其操作。",
);

export function describeWorld(session) {
  const { cell, details, isGone } = session.selection;
  if (cell) return describeCell(session, cell);
  if (details && !isGone) return describeActor(session, details);
  return describeSelection(session, { invitation: INVITATION });
}

function describeActor(session, actor) {
  const follow =
    session.followedId === actor.id
      ? button(t("Unfollow", "取消跟随"), "first", () => session.follow(0))
      : button(t("Follow", "跟随"), "first", () => session.watch(session.selection.details));
  const view = { key: `actor ${actor.id}`, actions: [follow] };
  if (actor.group === "monsters") {
    view.actions.push(
      button(t("Remove", "清除"), "second", () => api("DELETE", `monsters/${actor.id}`)),
      button(t("Its latest search", "查看它的寻路"), "right", () =>
        session.dispatchEvent(new CustomEvent("search", { detail: session.selection.details })),
      ),
    );
    const findings = aboutMonster(actor, session.selection.lostTarget);
    return {
      ...view,
      title: title(`diamond.${MODES[actor.mode].tint}`, actor.name, actor),
      findings,
    };
  }
  if (actor.group !== "players") return { ...view, title: title("disc.npc", actor.name, actor) };
  const move = () => {
    session.chooseWhereToMove(actor);
    byId("map").focus();
  };
  const player = describeSelection(session);
  const actions = [follow, button(t("Move…", "传送…"), "second", move), ...player.actions];
  const icon = actor.id === session.you?.id ? "disc.you" : "disc.player";
  return { ...player, actions, title: title(icon, actor.name, actor) };
}

function describeCell(session, cell) {
  const { terrain, you } = session;
  const found = terrain.survey(cell);
  const { name, tint, door, rampart, portal } = found;
  const [map, [x, y]] = [terrain.id, cell];
  const toggle = (thing, isOpen, place) =>
    button(
      t(
        `${isOpen ? "Close" : "Open"} the ${thing}`,
        `${isOpen ? "关闭" : "打开"}${thing === "door" ? "这扇门" : "城门"}`,
      ),
      "right",
      () => api("POST", thing, { ...place, open: !isOpen }),
    );
  const lookThrough = () => {
    session.follow(0);
    return session.showMap(portal.to_map, portal.to_cell);
  };
  return {
    key: `cell ${map} ${at(cell)}`,
    title: title(tint, name[0].toUpperCase() + name.slice(1), { map, cell }),
    actions: [
      button(t("Walk here", "走到这里"), "left.primary", you && (() => session.walkTo(cell))),
      door && toggle("door", terrain.isOpen(door), { map, x, y }),
      !door && rampart?.is_gate && toggle("gate", rampart.stance !== "closed", { map }),
      ...spawnButtons(session, { map, x, y }),
      portal && button(t("Look through", "查看对面"), door ? "left" : "right.top", lookThrough),
    ],
    findings: aboutCell(session, cell, found),
  };
}

function spawnButtons(session, place) {
  const kinds = session.world.monster_kinds;
  const preferred = kinds.find(({ name }) => name === session.monsterKind);
  const kind =
    (preferred ?? kinds.find(({ chases }) => chases) ?? kinds[0])?.name ?? t("Monster", "怪物");
  const chooseKind = async () => {
    const items = kinds.map(({ name, chases }) => ({ id: name, label: name, chases }));
    const noteOf = ({ chases }) => (chases ? t("chases", "会追击") : "");
    const chosen = await choose(t("Kind of monster", "怪物种类"), items, noteOf);
    if (chosen) session.chooseMonsterKind(chosen.id);
  };
  const spawn = async () => {
    const { id } = await api("POST", "spawn", { kind, ...place });
    session.select({ actorId: id });
  };
  const picker = button(kind, "left.picker", kinds.length > 1 && chooseKind);
  picker.ariaLabel = t(`Kind of monster: ${kind}`, `怪物种类：${kind}`);
  return [picker, button(t("Spawn here", "在此刷怪"), "right", spawn)];
}

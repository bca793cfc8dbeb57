// What the inspector says about a monster or a cell.

import { h } from "./dom.js";
import { facts } from "./evidence.js";
import { t } from "./language.js";
import { MODES } from "./modes.js";
import { at, count, place } from "./words.js";

export function aboutMonster(monster, lostTarget) {
  const { label, tint, text } = MODES[monster.mode];
  const { target, window, path } = monster;
  const range =
    target && Math.max(...target.cell.map((value, axis) => Math.abs(value - monster.cell[axis])));
  return [
    h("p", h(`span.tag.${tint}`, label)),
    h("p", text),
    facts({
      [t("Target", "目标")]: target
        ? t(`${target.name}, ${count(range, "cell")} away`, `${target.name}，相距 ${range} 格`)
        : t("none", "无"),
      [t("Gave up on", "已放弃")]: lostTarget,
      [t("Path", "路径")]:
        window && t(`${count(path.length, "step")} left`, `还剩 ${path.length} 步`),
      [t("Window", "寻路窗口")]:
        window &&
        `${at(window.cell)} ${t("to", "至")} ${at(window.cell.map((value) => value + window.size - 1))}`,
      [t("Temper", "习性")]: monster.hostile
        ? t("hostile on sight", "主动攻击")
        : t("peaceful until struck", "被打才还手"),
      [t("Health", "血量")]: `${monster.hp} ${t("of", "/")} ${monster.max_hp}`,
    }),
    h(
      "p.hint",
      t(
        "If it came from the folder's spawns, it returns some time after it is removed.",
        "如果它来自刷怪配置，清除后过一段时间会重新刷出。",
      ),
    ),
  ];
}

export function aboutCell(session, cell, { door, portal }) {
  const { terrain } = session;
  const isInWall = door && terrain.groundAt(cell) === "wall";
  const [beside] = isInWall ? terrain.portalsBeside(door) : [];
  const effect = beside
    ? t(
        `Closed, it shuts the portal beside it, which leads to ${session.mapLabel(beside.to_map)}.`,
        `关上后会挡住旁边通往 ${session.mapLabel(beside.to_map)} 的传送点。`,
      )
    : t("No portal is beside it.", "旁边没有传送点。");
  const target = portal && place(portal.to_cell, session.mapLabel(portal.to_map));
  return [
    portal && facts({ [t("Leads to", "通往")]: target }),
    isInWall &&
      h(
        "p",
        t(
          `This door lies on a wall cell, where nobody can step. ${effect}`,
          `这扇门位于墙上，谁也走不上去。${effect}`,
        ),
      ),
    h(
      "p.hint",
      t(
        "Spawned monsters, and doors and gates that are set here, end with a restart.",
        "在这里刷出的怪物和开关的门，重启后都会还原。",
      ),
    ),
  ];
}

// What the search view says of a search's outcome, and of a cell.

import { t } from "./language.js";
import { at, count } from "./words.js";

const number = (value) => value.toLocaleString("en");

const WHY_DEARER = {
  manhattan: t(
    "Manhattan counts a diagonal as 20, but it costs 14. An estimate that is too high makes A* skip cells that it should have tried.",
    "曼哈顿距离把斜走一步算作 20，实际只要 14。估值偏高，A* 就会跳过本该尝试的格子。",
  ),
  bfs: t(
    "Breadth-first finds the fewest steps. It does not know that diagonals and slow ground cost more.",
    "广度优先找的是步数最少的路，它不知道斜走和减速地形的代价更高。",
  ),
  layered: t(
    "The layered search keeps to its rough route from room to room, and never compares whole routes.",
    "分层寻路沿着房间之间的粗略路线走，从不比较完整的路线。",
  ),
  monster: t("The cheapest way leaves its window.", "最短的路要绕到窗口之外。"),
};

const STATES = {
  open: t("open", "在开放列表"),
  closed: t("closed", "在关闭列表"),
  earlier: t("reached by an earlier leg", "前一段寻路到过"),
};

export function outcome({ route, cheaper, goal, is_cut }, trace, kind) {
  const end = route && at(trace.toCell(route.cells.at(-1)));
  const expanded = number(route?.expanded ?? trace.steps);
  const found = route
    ? t(
        `Cost ${number(route.cost)}, ${count(route.cells.length - 1, "step")}, ${expanded} expanded.`,
        `代价 ${number(route.cost)}，${route.cells.length - 1} 步，展开 ${expanded} 格。`,
      )
    : t(`No route, ${expanded} expanded.`, `无路可走，展开 ${expanded} 格。`);
  const verdict = cheaper
    ? t(
        `The cheapest costs ${number(cheaper.cost)}. ${WHY_DEARER[kind] ?? ""}`,
        `最短的路代价为 ${number(cheaper.cost)}。${WHY_DEARER[kind] ?? ""}`,
      )
    : route && t("No route is cheaper.", "没有更短的路。");
  const remarks = [
    route && end !== at(goal) && t(`It ends at ${end}, near the goal.`, `止于终点附近的 ${end}。`),
    is_cut && t("Only its first steps were kept.", "只保留了前面的步骤。"),
  ];
  return [found, [verdict, ...remarks].filter(Boolean).join(" ")];
}

/** Of the cell that was picked, or else of the next to be expanded. */
export function progress(trace, picked) {
  const [open, closed] = [trace.openCount, trace.step].map(number);
  const lists = t(`Open ${open}, closed ${closed}.`, `开放 ${open}，关闭 ${closed}。`);
  const leg =
    trace.report.tile &&
    trace.next &&
    (trace.leg ? t(`Leg ${trace.leg}.`, `第 ${trace.leg} 段。`) : t("Rooms.", "房间层。"));
  const cell = picked ?? trace.next;
  return [leg, lists, cell && aboutCell(trace, cell, !picked)].filter(Boolean).join(" ");
}

function aboutCell(trace, cell, isNext) {
  const it = trace.about(cell);
  if (!it) return t(`${at(cell)} has not been reached.`, `${at(cell)} 尚未到达。`);
  const figures = `F ${it.f} = G ${it.g} + H ${it.h}`;
  const parent = it.parent ? t(`, parent ${at(it.parent)}`, `，父节点 ${at(it.parent)}`) : "";
  const state = isNext ? t("next", "将被展开") : STATES[it.state];
  return t(
    `${at(cell)} is ${state}: ${figures}${parent}.`,
    `${at(cell)} ${state}：${figures}${parent}。`,
  );
}

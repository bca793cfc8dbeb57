// What monsters' modes mean, in plain words.

import { t } from "./language.js";

/** In the order of the server's `Mode`. */
export const MODES = {
  dead: {
    label: t("dead", "死亡"),
    tint: "stuck",
    text: t("Its body no longer blocks the cell.", "尸体不再挡路。"),
  },
  dozing: {
    label: t("dozing", "休眠"),
    tint: "idle",
    text: t("It has no target, and costs next to nothing.", "没有目标，几乎不占用资源。"),
  },
  wandering: {
    label: t("wandering", "游荡"),
    tint: "idle",
    text: t("A player is near, but it has no target.", "附近有玩家，但它没有目标。"),
  },
  astar: {
    label: t("A* chase", "A* 追击"),
    tint: "astar",
    text: t(
      "It follows the path that A* found inside a window, centred between the two.",
      "它沿着 A* 在窗口内找到的路径追击。窗口以双方的中点为中心。",
    ),
  },
  straight: {
    label: t("straight chase", "直线追击"),
    tint: "straight",
    text: t(
      "It steps straight at its target, which is over half a window away or has no path in the window.",
      "目标在半个窗口以外，或窗口内无路可走，所以它径直朝目标走。",
    ),
  },
  swinging: {
    label: t("swinging", "攻击中"),
    tint: "swinging",
    text: t("Its target is adjacent, so it stops to swing.", "目标就在身边，所以它停下来攻击。"),
  },
  stuck: {
    label: t("stuck", "卡住"),
    tint: "stuck",
    text: t(
      "It got no nearer, and ignores that player for a while.",
      "它无法再靠近，暂时不再理会该玩家。",
    ),
  },
  returning: {
    label: t("going home", "返回"),
    tint: "idle",
    text: t(
      "It has lost its target, and walks back to where it appeared.",
      "它丢失了目标，正走回刷出的位置。",
    ),
  },
};

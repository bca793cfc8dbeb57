// What the server's terms mean, in plain words.

import { isChinese, t } from "./language.js";

export const ROLLBACKS = {
  blocked: t(
    "A wall, closed door, edge or corner is in the way.",
    "被墙壁、关着的门、地图边界或墙角挡住。",
  ),
  occupied: t("Someone else is in the way.", "有人或怪物挡住了去路。"),
  stale: t("The client has not caught up with its true cell.", "客户端还不知道自己的实际位置。"),
  overflow: t("Too many moves were waiting already.", "排队等待的移动太多。"),
  too_soon: t("It came too soon after the last.", "与上一次的间隔太短。"),
  unsupported: t("The server does not simulate that action.", "服务器不支持这个动作。"),
};

/** The server's own words, which the English page shows as they are. */
const CHINESE = {
  // Actions
  walk: "走",
  run: "跑",
  ride: "骑马",
  turn: "转身",
  hit: "攻击",
  spell: "魔法",
  sit: "蹲下",
  // Verdicts and reasons
  accepted: "通过",
  waiting: "排队",
  blocked: "受阻",
  occupied: "有人挡路",
  stale: "位置滞后",
  overflow: "排队过多",
  too_soon: "间隔过短",
  unsupported: "不支持",
  speed: "移动加速",
  distance: "瞬移",
  continuity: "跳格",
  operator: "管理员操作",
  // Bans
  character: "角色",
  account: "账号",
  address: "IP",
  // The log
  ban: "封禁",
  "lift ban": "解封",
  kick: "踢下线",
  reload: "重新加载",
  "add account": "添加账号",
  "delete account": "删除账号",
  "set password": "修改密码",
  "add character": "添加角色",
  "start bots": "启动机器人",
  "stop bots": "停止机器人",
};

export const word = (term) => (isChinese && Object.hasOwn(CHINESE, term) ? CHINESE[term] : term);

export const at = ([x, y]) => `${x},${y}`;
export const place = (cell, map) => t(`${at(cell)} on ${map}`, `${map} ${at(cell)}`);
export const seconds = (ms) => `${(ms / 1000).toFixed(1)} ${t("s", "秒")}`;

/** count(3, "player", "名玩家") */
export function count(n, english, chinese) {
  return `${n.toLocaleString("en")} ${t(n === 1 ? english : `${english}s`, chinese)}`;
}

export const isMove = (verb) => verb === "walk" || verb === "run";

const DATE = { dateStyle: "medium", timeStyle: "medium", hourCycle: "h23" };
const LOCAL = new Intl.DateTimeFormat(t("en-GB", "zh-CN"), DATE);
const ZONED = new Intl.DateTimeFormat(t("en-GB", "zh-CN"), { ...DATE, timeStyle: "long" });

/** By the operator's own clock. Evidence names the zone, since it is shown to others. */
export const when = (isoDate, { zoned } = {}) => (zoned ? ZONED : LOCAL).format(new Date(isoDate));

/** Whether a restart keeps these records. */
export function keeping({ has_storage }, records) {
  return has_storage
    ? t(`${records} are stored, and outlast a restart.`, `${records}会保存，重启后仍然保留。`)
    : t(
        `${records} end with a restart, because the server runs without a data folder.`,
        `未设置数据目录，${records}在重启后会丢失。`,
      );
}

export function tintOfVerdict(verdict) {
  if (verdict === "accepted") return "good";
  if (verdict === "waiting") return "muted";
  return verdict in ROLLBACKS ? "rollback" : "kick";
}

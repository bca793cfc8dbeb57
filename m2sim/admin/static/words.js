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
  "horse run": "骑马跑",
  blow: "攻击",
  skill: "技能",
  // Verdicts and reasons
  passed: "通过",
  held: "延后",
  refused: "拒绝",
  blows: "攻击加速",
  spells: "魔法加速",
  actions: "组合加速",
  horse: "无马骑行",
  unreadable: "封包无法识别",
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
  address: "IP 地址",
  // The log
  console: "控制台",
  shell: "命令行",
  automatic: "自动封禁",
  exempt: "加入白名单",
  "end exemption": "移出白名单",
  set: "修改设置",
  move: "传送",
  spawn: "刷怪",
  remove: "清除怪物",
  "set door": "开关门",
  "set castle gate": "开关城门",
  report: "仅记录",
  pace: "限速",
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

/** The server's word for a Chinese one, so that a search finds what the page shows. */
export const termFor = (text) => Object.keys(CHINESE).find((term) => CHINESE[term] === text);

export function operatorName(by) {
  const chinese = by.replace(/^(console|shell|automatic)\b/, word).replace(/ as (.*)/, "（$1）");
  return t(by, chinese);
}

export const joined = (...parts) => parts.filter(Boolean).join(" · ");
export const nameOf = (name) => name || t("(no name)", "（未知角色）");
export const at = ([x, y]) => `${x},${y}`;
export const place = (cell, map) => t(`${at(cell)} on ${map}`, `${map} ${at(cell)}`);
export const seconds = (ms) => `${(ms / 1000).toFixed(1)} ${t("s", "秒")}`;

/** count(3, "player", "名玩家") */
export function count(n, english, chinese) {
  return `${n.toLocaleString("en")} ${t(n === 1 ? english : `${english}s`, chinese)}`;
}

export const isMove = (verb) => ["walk", "run", "horse run"].includes(verb);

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
  if (verdict === "accepted" || verdict === "passed") return "good";
  if (verdict === "waiting") return "muted";
  return verdict in ROLLBACKS || verdict === "held" ? "rollback" : "kick";
}

// The guard's modes and the settings that can be changed while it runs, in plain words.

import { t } from "./language.js";
import { word } from "./words.js";

export const MODES = {
  report: {
    label: t("Report", "仅记录"),
    tint: "player",
    text: t("Only record who is too fast", "只记录，不干预玩家"),
  },
  pace: {
    label: t("Pace", "限速"),
    tint: "rollback",
    text: t("Also hold them to the pace", "记录，并压回正常速度"),
  },
  kick: {
    label: t("Kick", "踢下线"),
    tint: "kick",
    text: t("Also tell them why and drop them", "限速，并踢出加速者"),
  },
};

/** What each mode's setting applies to. */
export const JUDGED = {
  mode: t("Moves", "移动"),
  attack_mode: t("Blows and spells", "攻击和魔法"),
};

const MS = { name: t("ms", "毫秒"), size: 1 };
const SECONDS = { name: t("s", "秒"), size: 1000 };
const MINUTES = { name: t("min", "分钟"), size: 60_000 };

/** Each is a number in some `unit`, or one of its `choices`. A `heading` starts a group. */
export const FIELDS = {
  step_ms: {
    heading: t("Thresholds", "判定阈值"),
    label: t("Time of a move", "移动间隔"),
    hint: t(
      "600 ms in the stock client. Lower it only if yours is faster.",
      "原版客户端是 600 毫秒。只有你的客户端更快时才需要调低。",
    ),
    unit: MS,
  },
  max_lead_ms: {
    label: t("Lead allowed", "超前量上限"),
    hint: t(
      "Further ahead of the pace is an offence. Higher is more lenient.",
      "比正常速度快出这么多即判为违规。越大越宽松。",
    ),
    unit: MS,
  },
  max_credit_ms: {
    label: t("Longest lag excused", "容许的最长卡顿"),
    hint: t(
      "If it is too low, honest players who lag are accused.",
      "调得太低，会把网络卡顿的正常玩家误判为加速。",
    ),
    unit: SECONDS,
  },
  stale_ms: {
    label: t("Time for news to arrive", "状态变化宽限期"),
    hint: t(
      "How long a client may act on a horse or a weapon that it has lost.",
      "下马或换下加速装备后，客户端仍可按原状态行动的时间。",
    ),
    unit: SECONDS,
  },
  refuse_horseless: {
    label: t("Horse runs with no horse", "无马骑行"),
    hint: t("What Pace and Kick do with them.", "在限速和踢下线模式下如何处理。"),
    choices: new Map([
      [false, t("Let pass", "放行")],
      [true, t("Refuse", "拒绝")],
    ]),
  },
  auto_ban_kicks: {
    heading: t("Automatic bans", "自动封禁"),
    label: t("Kicks that earn a ban", "被踢几次后封禁"),
    hint: t("0 turns automatic bans off.", "填 0 表示关闭自动封禁。"),
    unit: { name: t("kicks", "次"), size: 1 },
  },
  auto_ban_window_ms: { label: t("Counted over", "统计时段"), unit: MINUTES },
  auto_ban_ms: { label: t("The ban lasts", "封禁时长"), unit: MINUTES },
  auto_ban_by: {
    label: t("What is banned", "封禁对象"),
    choices: new Map(["character", "account", "address"].map((kind) => [kind, word(kind)])),
  },
};

export const labelOf = (name) => JUDGED[name] ?? FIELDS[name]?.label ?? name;

export function valueText(name, value) {
  if (name in JUDGED) return MODES[value].label;
  const { unit, choices } = FIELDS[name] ?? {};
  return unit ? `${+(value / unit.size).toFixed(3)} ${unit.name}` : (choices?.get(value) ?? value);
}

/** A pace, as a multiple of the allowed one. */
export const times = (speed) => `${speed.toFixed(2)}×`;
export const speedText = (speed) =>
  speed ? t(`${times(speed)} the pace`, `速度 ${times(speed)}`) : t("still", "静止");

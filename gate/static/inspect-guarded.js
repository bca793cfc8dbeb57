// What the Inspect panel says at the guard about a player or an offence.

import { h } from "./dom.js";
import { facts, glossary, kickFacts, kickTag, ruleOf, speedTerms, whoIs } from "./evidence.js";
import { askToExempt } from "./exemptions.js";
import { button, describeSelection } from "./inspector.js";
import { t } from "./language.js";
import { playerTags } from "./now.js";
import { speedText, times } from "./terms.js";
import { actionTable, gauge, leadChart } from "./timeline.js";
import { isMove, seconds, word } from "./words.js";

const FIRST_STEPS = [
  t(
    "Leave the guard on Report for a few days. It only watches.",
    "先用“仅记录”运行几天，不会影响任何玩家。",
  ),
  t(
    "Under Offences, see who was too fast, and the evidence.",
    "在“违规记录”里查看谁在加速，以及证据。",
  ),
  t("Under Pace, check that only cheats would be hit.", "在“速度分析”里确认只有外挂会受影响。"),
  t("Under Settings, turn it up to Pace or Kick.", "在“设置”里改为“限速”或“踢下线”。"),
];

/** The reasons that a clock gives, and what each one counts. */
const COUNTED = {
  speed: t("moves", "移动"),
  blows: t("blows", "攻击"),
  spells: t("spells", "施法"),
  actions: t("moves, blows and spells", "移动、攻击或施法"),
};

const UNREADABLE = {
  login: t("Its first message was not a plain login line.", "第一个封包不是标准的登录信息。"),
  second_login: t("It sent a second login line.", "它重复发送了登录信息。"),
  dialect: t("It uses an encoding that the guard does not know.", "它使用了无法识别的封包编码。"),
  frame: t("It sent a malformed message, or stray bytes.", "它发送了格式错误的封包或多余的数据。"),
  size: t("It sent a message that was too long.", "它发送了过长的封包。"),
};

const VERDICTS = {
  held: t("It was passed on late, to keep the pace.", "为了压回正常速度，延后才转发给服务器。"),
  refused: t(
    "The server never saw it, and the client was put back.",
    "没有转发给服务器，客户端被拉回原位。",
  ),
};

export function describeGuarded(session) {
  const { kick, details, isGone } = session.selection;
  const view = describeSelection(session, { aboutKick: aboutOffence, aboutPlayer });
  if (!kick && !details && session.guard?.mode === "report") {
    view.findings = [
      h("h4", t("Getting started", "使用步骤")),
      h(
        "ol.steps",
        FIRST_STEPS.map((step) => h("li", step)),
      ),
    ];
  }
  if (details && !isGone) {
    const exempt = details.understood && !details.exempt && (() => askToExempt(details.name));
    view.actions.unshift(button(t("Exempt…", "白名单…"), "first", exempt));
  }
  return view;
}

function aboutPlayer(player, nowMs, server) {
  const limitMs = server.max_lead_ms;
  const tags = playerTags(player);
  const recent = player.recent ?? [];
  return [
    tags.length && h("p.row", tags),
    facts({
      ...whoIs(player),
      [t("Game gate", "游戏网关")]: player.gate,
      [t("Moving", "当前状态")]: speedText(player.speed),
    }),
    h(
      "div.heading",
      h("h4", t("Lead", "超前量")),
      h("span.hint", `${seconds(player.lead_ms)} / ${seconds(limitMs)}`),
    ),
    gauge(player.lead_ms, limitMs),
    leadChart(
      recent.filter(({ verb }) => isMove(verb)),
      nowMs,
      limitMs,
    ),
    actionTable(recent, nowMs, limitMs),
  ];
}

function aboutOffence(kick, server) {
  const { reason, figures, recent, at_ms } = kick;
  const limitMs = figures.limit_ms ?? server.max_lead_ms;
  const terms = reason in COUNTED ? speedTerms(limitMs, figures.max_credit_ms) : {};
  for (const [verdict, meaning] of Object.entries(VERDICTS)) {
    if (recent.some((action) => action.verdict === verdict)) terms[word(verdict)] = meaning;
  }
  return [
    h(
      "p",
      kickTag(kick),
      " ",
      !kick.kicked && h("span.hint", t("They were not kicked.", "未踢下线。")),
    ),
    h("p.sentence", sentence(kick)),
    kickFacts(kick),
    reason in COUNTED && leadChart(recent, at_ms, limitMs),
    recent.length && actionTable(recent, at_ms, limitMs),
    Object.keys(terms).length && glossary(terms),
  ];
}

/** In words that the player can follow. */
function sentence(kick) {
  const { reason, figures } = kick;
  if (reason in COUNTED) return tooFast(COUNTED[reason], figures);
  if (reason === "horse") {
    return t(
      "They rode as if on a horse, though the server had shown them with none for longer than any lag lasts.",
      "该玩家按骑马的方式移动，但服务器早已显示其没有坐骑，网络延迟无法解释。",
    );
  }
  if (reason !== "unreadable") return ruleOf(kick);
  const cause = UNREADABLE[Object.keys(figures)[0]] ?? "";
  return t(
    `The guard cannot read this client, and so cannot time it. ${cause} That alone proves no cheating.`,
    `无法识别该客户端的封包，因此无法检测其速度。${cause}仅凭这一点不能认定为外挂。`,
  );
}

function tooFast(actions, { count, span_ms, allowed_ms, max_credit_ms, lead_ms, limit_ms }) {
  const [took, takes, lag, lead, limit] = [
    span_ms,
    allowed_ms,
    max_credit_ms,
    Math.ceil(lead_ms / 100) * 100, // or it could read the same as the limit
    limit_ms,
  ].map(seconds);
  const speed = span_ms ? times(allowed_ms / span_ms) : "";
  return t(
    `They made ${count} ${actions} in ${took}, which take an honest client ${takes}${speed && `: ${speed} the pace`}. With lag of up to ${lag} excused, they were still ${lead} ahead. The limit is ${limit}.`,
    `该玩家在 ${took}内${actions}了 ${count} 次，正常客户端至少需要 ${takes}${speed && `，速度是正常的 ${speed.replace("×", " 倍")}`}。即使扣除最长 ${lag}的网络卡顿，仍快了 ${lead}，超过 ${limit}的上限。`,
  );
}

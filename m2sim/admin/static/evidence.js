// What the inspector says about a player or a kick.

import { h } from "./dom.js";
import { t } from "./language.js";
import { actionTable, gauge, leadChart } from "./timeline.js";
import { at, isMove, operatorName, ROLLBACKS, when, word } from "./words.js";

const SKETCH = {
  ".": ["floor"],
  "#": ["wall"],
  "~": ["slow"],
  D: ["door"],
  ">": ["portal"],
  o: ["floor", "i.disc.stuck"],
  P: ["floor", "i.disc.player"],
  X: ["floor", "i.cross.kick"],
};

const MANHATTAN = t(
  "A distance counted as cells across plus cells down: 2 across and 1 down is 3.",
  "横向格数加纵向格数：横 2 格、纵 1 格，就是 3 格。",
);
const LAG = t(
  "Moves that were on their way when an earlier one was rolled back are excused. This one fits no cell at which the client could have believed itself to be.",
  "被拉回时已经发出的移动不算违规。但无论客户端以为自己在哪一格，这次移动都说不通。",
);

export function facts(pairs) {
  const rows = Object.entries(pairs).filter(([, value]) => value);
  return h(
    "dl.facts",
    rows.flatMap(([name, value]) => [h("dt", name), h("dd", value)]),
  );
}

export function kickTag({ kicked, reason }) {
  return h(
    "span.tag.kick",
    (kicked ? t("kicked: ", "已踢出：") : t("offence: ", "违规：")) + word(reason),
  );
}

export function aboutPlayer(player, nowMs, server) {
  const limitMs = server.max_lead_ms;
  const identity = facts(whoIs(player));
  if (!player.recent) return [identity];
  return [
    identity,
    h(
      "div.heading",
      h("h4", t("Speed lead", "超前量")),
      h(
        "span.hint",
        t(`${player.lead_ms} of ${limitMs} ms`, `${player.lead_ms} / ${limitMs} 毫秒`),
      ),
    ),
    gauge(player.lead_ms, limitMs),
    h(
      "p.hint",
      t(
        `The allowed pace is ${pace(server)}. A full bar is a kick.`,
        `允许的速度：${pace(server)}。进度条满即判为违规。`,
      ),
    ),
    actionTable(player.recent, nowMs, limitMs),
    glossary(speedTerms(limitMs, server.max_credit_ms)),
  ];
}

export function aboutKick(kick, server) {
  const limitMs = kick.figures.limit_ms ?? server.max_lead_ms;
  const verdicts = new Set(kick.recent.map(({ verdict }) => verdict));
  const terms = {
    ...(kick.reason === "distance" && { [t("Manhattan", "曼哈顿距离")]: MANHATTAN }),
    ...(kick.reason !== "operator" && kick.reason !== "speed" && { [t("Lag", "网络延迟")]: LAG }),
    ...speedTerms(limitMs, server.max_credit_ms),
  };
  for (const [verdict, meaning] of Object.entries(ROLLBACKS)) {
    if (verdicts.has(verdict))
      terms[word(verdict)] = t(
        `${meaning} It was rolled back, which is no offence.`,
        `${meaning}只是被拉回，不算违规。`,
      );
  }
  if (verdicts.has("waiting"))
    terms[word("waiting")] = t(
      "It had arrived, but the pace held it back.",
      "已经收到，正按限速排队。",
    );
  return [
    h("p", kickTag(kick), " ", ruleOf(kick)),
    !kick.kicked &&
      h(
        "p.hint",
        t("They were not kicked, because kicking is off.", "未开启踢人，所以只做了记录。"),
      ),
    kickFacts(kick),
    kick.sketch.length && sketch(kick.sketch),
    kick.reason === "speed" &&
      leadChart(
        kick.recent.filter(({ verb }) => isMove(verb)),
        kick.at_ms,
        limitMs,
      ),
    actionTable(kick.recent, kick.at_ms, limitMs),
    h("h4", t("What the words mean", "名词解释")),
    glossary(terms),
  ];
}

/** The history keeps the sentence in English, with the figures that it was made from. */
export function ruleOf({ rule, reason, figures, cell, target }) {
  const { step_ms, lead_ms, limit_ms, distance } = figures;
  const chinese = {
    speed: () =>
      `每 ${step_ms} 毫秒只能移动一次。扣除网络延迟后，该玩家仍快了 ${lead_ms} 毫秒，上限是 ${limit_ms} 毫秒。`,
    distance: () =>
      `一步从 ${at(cell)} 移动到 ${at(target)}，横向加纵向共 ${distance} 格，网络延迟无法解释。`,
    continuity: () =>
      `从 ${at(cell)} 到 ${at(target)} 不是一步：走是 1 格，跑是直线 2 格。网络延迟无法解释。`,
    operator: () => "由管理员手动踢下线。",
  };
  return t(rule, chinese[reason]?.() ?? rule);
}

export function kickFacts(kick) {
  return facts({
    [t("When", "时间")]: when(kick.date, { zoned: true }),
    ...whoIs(kick),
    [t("By", "操作者")]: operatorName(kick.by),
  });
}

export function whoIs(player) {
  return { [t("Account", "账号")]: accountOf(player), [t("Address", "IP 地址")]: player.address };
}

function accountOf({ account, certified }) {
  return (
    account &&
    (certified
      ? account
      : t(`${account} (claimed, not proved)`, `${account}（客户端自报，未经验证）`))
  );
}

function pace({ allowed_ms: { walk, run } = {} }) {
  if (!walk) return t("that of the stock client", "与原版客户端相同");
  return walk === run
    ? t(`one move every ${walk} ms`, `每 ${walk} 毫秒移动一次`)
    : t(
        `a walk every ${walk} ms, or a run every ${run} ms`,
        `每 ${walk} 毫秒走一步，或每 ${run} 毫秒跑一步`,
      );
}

export function speedTerms(limitMs, creditMs) {
  return {
    [t("Lead", "超前量")]: t(
      `How far the player is ahead of the allowed pace. Each action adds to it, and time drains it. More than ${limitMs} ms is an offence.`,
      `玩家比允许的速度快出多少。每个动作都会使它增加，随时间消退，超过 ${limitMs} 毫秒即判为违规。`,
    ),
    [t("Credit", "延迟余量")]: t(
      `Time without actions, up to ${creditMs / 1000} s. It is spent before any lead builds up, so actions that lag has bunched together are no offence.`,
      `没有动作的时间，最多累积 ${creditMs / 1000} 秒。先用完它才计超前量，所以卡顿后集中到达的动作不会被误判。`,
    ),
  };
}

export function glossary(terms) {
  const list = facts(terms);
  list.classList.add("glossary");
  return list;
}

function sketch(rows) {
  const cells = [...rows.join("")].map((symbol) => {
    const [ground, mark] = SKETCH[symbol] ?? [];
    return h(ground ? `span.${ground}` : "span", mark && h(mark));
  });
  const picture = h(
    "div.sketch",
    { role: "img", ariaLabel: t("The surroundings at that moment", "当时的周围地形") },
    cells,
  );
  picture.style.gridTemplateColumns = `repeat(${rows[0].length}, 1fr)`;
  return picture;
}

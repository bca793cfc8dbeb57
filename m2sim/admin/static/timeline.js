// A player's latest actions: drawn against what lag could explain, and in a table.

import { Chart, ticks } from "./chart.js";
import { h } from "./dom.js";
import { t } from "./language.js";
import { at, isMove, seconds, tintOfVerdict, word } from "./words.js";

const LEAST_SPAN_MS = 3000;
const tickLabel = (ms) => `${ms / 1000}${t("s", "秒")}`;

/** One dot for each action: its credit below zero, or its lead above. */
export function leadChart(actions, nowMs, limitMs) {
  if (actions.length < 2) return null;
  const points = actions.map((it) => [it.arrived_ms - nowMs, it.lead_ms - it.credit_ms]);
  const leads = points.map(([, leadMs]) => leadMs);
  const [least, most] = [Math.min(-limitMs, ...leads), Math.max(limitMs, ...leads)];
  const margin = (most - least) / 20;
  const [bottom, top] = [least - margin, Math.max(most + margin, limitMs + 4 * margin)];
  const times = [1.03, -0.03].map((part) => part * Math.min(points[0][0], -LEAST_SPAN_MS));

  const chart = new Chart(t("The lead at each action", "每个动作的超前量"), times, [bottom, top]);
  chart.box("band.good", times, [bottom, 0]);
  chart.box("band.rollback", times, [0, limitMs]);
  chart.box("band.kick", times, [limitMs, top]);
  chart.line("trace.muted", points);
  for (const point of points) {
    const isOver = point[1] > limitMs;
    chart.dot(isOver ? "kick" : "player", point, isOver ? 4 : 2.2);
  }
  chart.axisX(ticks(...times), tickLabel);
  chart.axisY(ticks(bottom, top), tickLabel);

  const key = (tint, text) => h("span", h(`i.${tint}`), text);
  return h(
    "figure",
    chart.element,
    h(
      "figcaption.key",
      key("good", t("Lag could explain it", "网络延迟可以解释")),
      key("rollback", t("Tolerated", "容许范围")),
      key("kick", t("No lag explains it", "任何延迟都无法解释")),
    ),
    h(
      "p.hint",
      t(
        "Each dot is an action: the higher, the further ahead of the allowed pace. Lag can lift an honest player to the top of the green, but only a fast clock climbs on.",
        "每个点是一个动作，越高表示比允许的速度快得越多。卡顿最多让正常玩家升到绿色区域的顶部，只有加速才会继续上升。",
      ),
    ),
  );
}

export function gauge(leadMs, limitMs) {
  const part = Math.min(leadMs / limitMs, 1);
  const bar = h(`span.${part < 0.5 ? "good" : part < 0.8 ? "rollback" : "kick"}`);
  bar.style.width = `${100 * part}%`;
  const ariaLabel = t("Lead", "超前量");
  const meter = { role: "meter", ariaLabel, ariaValueNow: leadMs, ariaValueMax: limitMs };
  return h("div.gauge", { ...meter, title: `${ariaLabel} ${seconds(leadMs)}` }, bar);
}

/** Newest first. */
export function actionTable(actions, nowMs, limitMs) {
  if (!actions.length) return h("p.empty", t("No moves yet.", "还没有移动。"));
  const rows = actions
    .toReversed()
    .map(({ arrived_ms, verb, x, y, verdict, lead_ms, credit_ms }) =>
      h(
        "tr",
        h("td", seconds(nowMs - arrived_ms)),
        h("td", `${word(verb)} ${at([x, y])}`),
        h(`td.verdict.${tintOfVerdict(verdict)}`, word(verdict)),
        h("td", (isMove(verb) || credit_ms > 0) && seconds(credit_ms)),
        h("td", gauge(lead_ms, limitMs)),
      ),
    );
  const titles = [
    t("Ago", "多久前"),
    t("Action", "动作"),
    t("Verdict", "结果"),
    t("Credit", "延迟余量"),
    t("Lead", "超前量"),
  ];
  return h(
    "table",
    h(
      "thead",
      h(
        "tr",
        titles.map((title) => h("th", title)),
      ),
    ),
    h("tbody", rows),
  );
}

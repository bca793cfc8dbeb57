// What to look at before turning the guard up: everybody's pace, and whom it would have hit.

import { Chart, ticks } from "./chart.js";
import { byId, h, patch } from "./dom.js";
import { t } from "./language.js";
import { watchAim } from "./presses.js";
import { api } from "./server.js";
import { showTab } from "./tabs.js";
import { count, joined, nameOf, seconds, when } from "./words.js";

const POLL_MS = 3000;

export function connectPace(session) {
  const isAimedAt = watchAim(byId("would-hit"));
  const load = async () => {
    if (byId("pace").hidden || session.status !== "live") return;
    const pace = await api("GET", "guard/pace").catch(() => null); // the header tells of a loss
    if (!pace) return;
    const { histograms, bin_ms, step_ms } = pace;
    patch(byId("plots"), [
      plot(t("Moves", "移动"), histograms.moves, bin_ms, step_ms),
      plot(t("Blows", "攻击"), histograms.blows, bin_ms),
    ]);
    if (!isAimedAt()) patch(byId("would-hit"), wouldHit(pace));
  };
  byId("pace").addEventListener("show", load);
  setInterval(load, POLL_MS);
}

/** How often each gap between two actions was seen. Only moves have one allowed time for all. */
function plot(label, bins, binMs, allowedMs) {
  const total = bins.reduce((sum, n) => sum + n, 0);
  const gaps = bins.slice(0, -1); // the last bin has the pauses
  const most = Math.max(0, ...gaps);
  if (!most) return h("figure", h("h4", label), h("p.empty", t("None seen yet.", "还没有数据。")));

  const [across, up] = [
    [0, gaps.length * binMs],
    [0, 1.15],
  ];
  const chart = new Chart(
    t(`${label}: how often each gap was seen`, `${label}间隔分布`),
    across,
    up,
  );
  chart.box("band.muted", across, up);
  gaps.forEach((n, i) => {
    // A few cheats would vanish beside a thousand honest players, so heights are square roots.
    const height = Math.max(Math.sqrt(n / most), 0.02);
    const isShort = (i + 2) * binMs <= allowedMs; // jitter fills the bin beside the line
    if (n) chart.box(isShort ? "rollback" : "player", [i * binMs, (i + 0.85) * binMs], [0, height]);
  });
  if (allowedMs) {
    chart.line(
      "good",
      up.map((y) => [allowedMs, y]),
    );
    chart.note(
      "good",
      [allowedMs, up[1]],
      t(`allowed: ${allowedMs} ms`, `正常间隔 ${allowedMs} 毫秒`),
    );
  }
  chart.axisX(ticks(...across), String);
  chart.axisY(most < 4 ? [0, 1] : [0, 0.5, 1], (height) => brief(most * height ** 2));

  const usual = `${gaps.indexOf(most) * binMs}–${(gaps.indexOf(most) + 1) * binMs}`;
  const caption = t(
    `${count(total, "gap")}, most often ${usual} ms`,
    `共 ${count(total, "gap", "个间隔")}，最常见的是 ${usual} 毫秒`,
  );
  return h("figure", h("h4", label), chart.element, h("figcaption.hint", caption));
}

const brief = (n) => Math.round(n).toLocaleString(t("en", "zh-CN"), { notation: "compact" });

function wouldHit({ would_hit, total, since }) {
  const period = t(
    `Since the guard started, at ${when(since)}.`,
    `自 ${when(since)} 启动以来的统计。`,
  );
  if (!total)
    return [h("p.empty", t("Nobody so far.", "目前不会影响任何人。")), h("p.hint", period)];
  const titles = [
    t("Who", "玩家"),
    t("For", "类型"),
    t("Pace would hold", "限速会延后"),
    t("Kick would", "踢下线"),
  ];
  const rest =
    total > would_hit.length &&
    t(
      `The worst ${would_hit.length} of ${total}.`,
      `共 ${total} 条，只显示最严重的 ${would_hit.length} 条。`,
    );
  return [
    h(
      "table",
      h(
        "thead",
        h(
          "tr",
          titles.map((title) => h("th", title)),
        ),
      ),
      h("tbody", would_hit.map(hitRow)),
    ),
    h("p.hint", period, " ", rest),
  ];
}

function hitRow({ name, account, address, setting, early, longest_wait_ms, offences }) {
  const show = { onclick: () => showOffencesOf(name || address), disabled: !offences };
  const wait = seconds(longest_wait_ms);
  return h(
    "tr",
    h("td", h("button.link", show, nameOf(name)), h("small", joined(account, address))),
    h("td", setting === "mode" ? t("moves", "移动") : t("attacks", "攻击")),
    h("td", count(early, "action", "次"), h("small", t(`for up to ${wait}`, `最长 ${wait}`))),
    h(
      "td",
      offences
        ? h("span.tag.kick", t("drop them", "会被踢"))
        : h("span.tag.muted", t("let them be", "不会被踢")),
    ),
  );
}

function showOffencesOf(who) {
  byId("kicks").querySelector("[type=search]").value = who;
  showTab("kicks");
}

// Whether the guard is working, at a glance: its modes, its gates and whom it understands.

import { byId, h, patch, setText } from "./dom.js";
import { t } from "./language.js";
import { showTab } from "./tabs.js";
import { MODES, speedText } from "./terms.js";
import { gauge } from "./timeline.js";
import { count, nameOf } from "./words.js";

const SHOWN_HELD = 10;
const FAST = 1.1; // a short stretch of honest moves may measure a little over 1

export function connectNow(session) {
  byId("modes").onclick = () => showTab("settings");
  session.on("change", () => {
    const { guard, status } = session;
    patch(byId("alerts"), status === "lost" ? [lostAlert()] : alerts(guard));
    if (!guard) return;
    patch(byId("modes"), [
      modeTag(t("Moves", "移动"), guard.mode),
      modeTag(t("Attacks", "攻击"), guard.attack_mode),
    ]);
    patch(byId("tiles"), tiles(guard));
    patch(byId("gates"), guard.gates.map(gateRow));
    setText(byId("held"), heldText(guard));
  });
}

function modeTag(judged, mode) {
  return h("span", h("small", judged), h(`span.tag.${MODES[mode].tint}`, MODES[mode].label));
}

const alert = (tint, headline, advice) => h(`p.${tint}`, h("b", headline), " ", advice);

function lostAlert() {
  return alert(
    "kick",
    t("The guard does not answer.", "与防加速网关失去连接。"),
    t("What you see is out of date. Trying again…", "页面上的数据已过时，正在重连…"),
  );
}

function alerts(guard) {
  if (!guard) return [];
  const { gates, players, understood, needs_restart } = guard;
  const silent = gates
    .filter(({ answers }) => answers === false)
    .map((it) => it.upstream)
    .join(", ");
  return [
    silent &&
      alert(
        "kick",
        t(`The game gate at ${silent} does not answer.`, `游戏网关 ${silent} 连不上。`),
        t(
          "Nobody can enter through it. Check that the RunGate runs on that port.",
          "玩家无法经它进入游戏，请检查 RunGate 是否在该端口上运行。",
        ),
      ),
    players > 0 &&
      !understood &&
      alert(
        "kick",
        t(
          "No connection is understood, so nobody is guarded.",
          "所有连接都无法识别，防加速没有生效。",
        ),
        t(
          "Your client probably has its own encoding. Stay on Report: Pace and Kick would drop every player.",
          "你的客户端很可能使用了自定义封包加密。请保持“仅记录”，开启限速或踢下线会断开所有玩家。",
        ),
      ),
    needs_restart.length > 0 &&
      alert(
        "rollback",
        t(
          "Some changes in the settings file wait for a restart:",
          "配置文件中的这些修改要重启后才生效：",
        ),
        needs_restart.join(", "),
      ),
  ];
}

function tiles({ players, connections, understood, unreadable, held, counts }) {
  const offences = Object.values(counts.offences).reduce((sum, n) => sum + n, 0);
  const tile = (tint, number, label, note) =>
    h(`div.tile.${tint}`, h("span", label), h("b", number.toLocaleString("en")), h("small", note));
  return [
    tile("you", players, t("Online", "在线人数"), count(connections, "connection", "个连接")),
    tile(
      !unreadable ? "good" : understood ? "rollback" : "kick",
      understood,
      t("Understood", "已识别"),
      t(`${unreadable} unreadable`, `${unreadable} 个无法识别`),
    ),
    tile(
      held ? "rollback" : "you",
      held,
      t("Being held", "限速中"),
      t(`${count(counts.held_moves, "move")} so far`, `累计 ${counts.held_moves} 次移动`),
    ),
    tile(
      offences ? "kick" : "you",
      offences,
      t("Offences", "违规次数"),
      t(`${count(counts.kicks, "kick")} since the start`, `启动以来踢出 ${counts.kicks} 次`),
    ),
  ];
}

function gateRow({ listen, upstream, answers, connections }) {
  const [tint, state] =
    answers === null
      ? ["muted", t("not tried yet", "尚无玩家连接")]
      : answers
        ? ["good", t("answers", "正常")]
        : ["kick", t("no answer", "连不上")];
  return h(
    "p",
    h("span.hint", t("Game gate", "游戏网关")),
    h("code", `${listen} → ${upstream}`),
    h(`span.tag.${tint}`, state),
    h("span.hint", count(connections, "connection", "个连接")),
  );
}

function heldText({ held, held_players }) {
  const names = held_players.slice(0, SHOWN_HELD).map(({ name }) => nameOf(name));
  const who = names.join(t(", ", "、")) + (held > names.length ? "…" : "");
  return held
    ? t(`Being held: ${who}`, `限速中：${who}`)
    : t("Nobody is being held.", "当前没有人被限速。");
}

export function playerTags({ understood, exempt, held }) {
  return [
    !understood && h("span.tag.kick", t("unreadable", "无法识别")),
    exempt && h("span.tag.good", t("exempt", "白名单")),
    held && h("span.tag.rollback", t("held", "限速中")),
  ].filter(Boolean);
}

/** For a row of the list of players. */
export function aboutPace(player, server) {
  const pace = h(`span.speed.${player.speed > FAST ? "kick" : "muted"}`, speedText(player.speed));
  return [...playerTags(player), pace, gauge(player.lead_ms, server.max_lead_ms)];
}

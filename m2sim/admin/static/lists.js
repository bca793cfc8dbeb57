// The lists that an operator searches: players, kick history, bans, and the log of actions.

import { askForBan } from "./ban-form.js";
import { byId, h, reporting } from "./dom.js";
import { kickTag } from "./evidence.js";
import { t } from "./language.js";
import { buttonRow, entryRow, List } from "./list.js";
import { actionRow } from "./log.js";
import { api } from "./server.js";
import { joined, keeping, nameOf, operatorName, when, word } from "./words.js";

const SHOWN_BANS = 5;

export function connectLists(session) {
  new List(session, "players", "players", {
    row: (player) => playerRow(session, player),
    empty: t("Nobody is online.", "当前没有玩家在线。"),
  });
  new List(session, "kicks", "kicks", {
    row: (kick) => kickRow(session, kick),
    changesOn: "kick", // searching the history is work for the database
    hasTerms: true,
    empty: t("Nothing has been recorded.", "还没有违规记录。"),
    footer: () => keeping(session.server, t("Offences", "违规记录")),
  });
  const bans = new List(session, "bans", "bans", {
    row: (ban) => banRow(session, ban),
    empty: t("Nobody is banned.", "当前没有封禁。"),
    footer: () => keeping(session.server, t("Bans", "封禁记录")),
  });
  new List(session, "log", "actions", {
    row: actionRow,
    hasTerms: true,
    empty: t("No operator has done anything yet.", "还没有任何操作。"),
    footer: () => keeping(session.server, t("These entries", "操作日志")),
  });

  session.on("ban", () => bans.load());
  byId("new-ban").onclick = () => askForBan();
  byId("operator").value = localStorage.operator ?? "";
  byId("operator").oninput = () => (localStorage.operator = byId("operator").value);
}

function playerRow(session, player) {
  const { id, name, account, address } = player;
  const watch = () => session.watch(player);
  const line = [h("b", nameOf(name)), h("span.aside", session.remarkOn(player))];
  return buttonRow(id, watch, line, joined(account, address));
}

function kickRow(session, kick) {
  const line = [h("b", nameOf(kick.player)), kickTag(kick)];
  const detail = joined(when(kick.date), kick.account, kick.address);
  return buttonRow(kick.id, () => session.explain(kick.id), line, detail);
}

function banRow(session, { id, kind, value, reason, by, ends, until_restart }) {
  const detail = joined(reason, endOf({ ends, until_restart }), operatorName(by));
  const lift = { value: id, onclick: reporting(() => liftBan(session, id)) };
  return entryRow(value, kind, detail, id !== null && h("button", lift, t("Lift…", "解封…")));
}

function endOf({ ends, until_restart }) {
  if (ends) return t(`until ${when(ends)}`, `${when(ends)} 解封`);
  return until_restart ? t("until a restart", "重启后解封") : t("no end", "永久");
}

async function liftBan(session, id) {
  const { value, others } = await api("GET", `bans/${id}`);
  const lines = others
    .slice(0, SHOWN_BANS)
    .map((ban) => joined(`${word(ban.kind)} ${ban.value}`, endOf(ban)));
  const outcome = others.length
    ? t(
        "Another ban still holds, and may keep them out:",
        "还有其他封禁仍然有效，对方可能依旧无法登录：",
      )
    : t("They can log in again at once.", "解封后对方可以立即登录。");
  const question = t(`Lift the ban on ${value}?`, `解除对 ${value} 的封禁？`);
  if (!(await session.confirm(question, [outcome, ...lines].join("\n"), t("Lift", "解封")))) return;
  await api("DELETE", `bans/${id}`);
  session.emit("ban");
}

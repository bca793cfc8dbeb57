// The lists that an operator searches: players, kick history, bans, and the log of actions.

import { askForBan } from "./ban-form.js";
import { confirm } from "./dialogs.js";
import { byId, h, patch, reporting } from "./dom.js";
import { kickTag } from "./evidence.js";
import { t } from "./language.js";
import { watchAim } from "./presses.js";
import { api } from "./server.js";
import { keeping, when, word } from "./words.js";

const FIRST_ROWS = 100;
const MAX_ROWS = 1000;
const POLL_MS = 1500;
const TYPING_MS = 120;

export function connectLists(session) {
  const players = new List(session, "players", "players", {
    row: (player) => playerRow(session, player),
    empty: t("Nobody is online.", "当前没有玩家在线。"),
  });
  const kicks = new List(session, "kicks", "kicks", {
    row: (kick) => kickRow(session, kick),
    empty: t("Nobody has been kicked.", "还没有违规记录。"),
    footer: () => keeping(session.server, t("Kicks", "违规记录")),
  });
  const bans = new List(session, "bans", "bans", {
    row: (ban) => banRow(ban, () => bans.load()),
    empty: t("Nobody is banned.", "当前没有封禁。"),
    footer: () => keeping(session.server, t("Bans", "封禁记录")),
  });
  const log = new List(session, "log", "actions", {
    row: actionRow,
    empty: t("No operator has done anything yet.", "还没有任何操作。"),
    footer: () => keeping(session.server, t("These entries", "操作日志")),
  });

  // Searching the history is work for the database, so that is asked only when it has grown.
  session.on("kick", () => (kicks.isStale = true));
  setInterval(() => {
    players.isStale = bans.isStale = log.isStale = true;
    for (const list of [players, kicks, bans, log]) list.refresh();
  }, POLL_MS);

  session.on("ban", () => bans.load());
  byId("new-ban").onclick = () => askForBan();
  byId("operator").value = localStorage.operator ?? "";
  byId("operator").oninput = () => (localStorage.operator = byId("operator").value);
}

/** A panel that shows what `GET /api/ROUTE` finds. */
class List {
  isStale = false;
  #session;
  #panel;
  #route;
  #view;
  #search;
  #isAimedAt;
  #limit = FIRST_ROWS;
  #latest = null; // the request whose answer is wanted

  constructor(session, panelId, route, view) {
    [this.#session, this.#panel, this.#route, this.#view] = [session, byId(panelId), route, view];
    this.#search = this.#panel.querySelector("[type=search]");
    this.#isAimedAt = watchAim(this.#panel.querySelector("ol"));
    this.#panel.addEventListener("show", () => this.load());
    session.on("connect", () => {
      this.isStale = true;
      this.refresh();
    });
    let typing;
    this.#search?.addEventListener("input", () => {
      this.#limit = FIRST_ROWS;
      clearTimeout(typing);
      typing = setTimeout(() => this.load(), TYPING_MS);
    });
  }

  /** Nobody asked for this one, so it waits while someone is aiming at a row. */
  refresh() {
    const canChange = () => !this.#isAimedAt();
    if (this.isStale && !this.#latest && canChange()) this.load(canChange);
  }

  async load(canChange = () => true) {
    if (this.#panel.hidden || this.#session.status !== "live") return;
    const q = this.#search?.value.trim();
    const query = new URLSearchParams({ limit: this.#limit, ...(q && { q }) });
    const request = (this.#latest = api("GET", `${this.#route}?${query}`));
    this.isStale = false;
    const rows = await request.then(
      (answer) => this.#rows(answer, q),
      (error) => [h("li.warning", error.message)],
    );
    if (request !== this.#latest) return;
    this.#latest = null;
    if (canChange()) patch(this.#panel.querySelector("ol"), rows);
    else this.isStale = true;
  }

  #rows(answer, q) {
    const [items, { row, empty, footer }] = [answer[this.#route], this.#view];
    const hasMore = (answer.total ?? items.length + 1) > this.#limit;
    const showMore = () => {
      this.#limit = MAX_ROWS;
      this.load();
    };
    const more =
      this.#limit < MAX_ROWS
        ? h("li", h("button.more", { onclick: showMore }, t("Show more", "显示更多")))
        : h("li.hint", t(`Only the first ${MAX_ROWS} are shown.`, `只显示前 ${MAX_ROWS} 条。`));
    return [
      ...items.map(row),
      !items.length && h("li.empty", q ? t("Nothing matches.", "没有匹配的结果。") : empty),
      hasMore && more,
      footer && h("li.hint", footer()),
    ];
  }
}

const joined = (...parts) => parts.filter(Boolean).join(" · ");

/** `value` tells apart rows that look the same, for `patch`. */
function rowButton(value, action, line, detail) {
  const contents = [h("span.line", line), h("small", detail)];
  return h("li", h("button", { value, onclick: reporting(action) }, contents));
}

function playerRow(session, player) {
  const { id, name, account, address } = player;
  const watch = () => session.watch(player);
  const line = [h("b", name), h("span.aside", session.remarkOn(player))];
  return rowButton(id, watch, line, joined(account, address));
}

function kickRow(session, kick) {
  const line = [h("b", kick.player), kickTag(kick)];
  const detail = joined(when(kick.date), kick.account, kick.address);
  return rowButton(kick.id, () => session.explain(kick.id), line, detail);
}

function banRow({ id, kind, value, reason, by, ends, until_restart }, onLifted) {
  const lift = async () => {
    if (
      !(await confirm(
        t(`Lift the ban on ${value}?`, `解除对 ${value} 的封禁？`),
        t("They can log in again at once.", "解封后对方可以立即登录。"),
        t("Lift", "解封"),
      ))
    )
      return;
    await api("DELETE", `bans/${id}`);
    await onLifted();
  };
  const end = ends
    ? t(`until ${when(ends)}`, `${when(ends)} 解封`)
    : until_restart
      ? t("until a restart", "重启后解封")
      : t("no end", "永久");
  const detail = joined(reason, end, by);
  return h(
    "li.entry",
    h("div", h("span.line", h("b", value), h("span.tag.muted", word(kind))), h("small", detail)),
    id !== null && h("button", { value: id, onclick: reporting(lift) }, t("Lift…", "解封…")),
  );
}

function actionRow({ date, by, action, detail }) {
  const line = h("span.line", h("b", word(action)), h("time", when(date)));
  return h("li.entry", h("div", line, h("small", joined(detail, by))));
}

// A panel that shows, searches and keeps current what `GET /api/ROUTE` finds.

import { afterTyping, byId, h, patch, reporting } from "./dom.js";
import { t } from "./language.js";
import { watchAim } from "./presses.js";
import { api } from "./server.js";
import { termFor, word } from "./words.js";

const FIRST_ROWS = 100;
const MAX_ROWS = 1000;
const POLL_MS = 1500;

/**
 * A view has `row(item)`, the text for an `empty` list and perhaps a `footer()`. With `changesOn`
 * it is asked for only after that event. With `hasTerms` its rows show the server's words.
 */
export class List {
  #isStale = false;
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
      this.#isStale = true;
      this.#refresh();
    });
    afterTyping(this.#search, () => {
      this.#limit = FIRST_ROWS;
      this.load();
    });
    if (view.changesOn) session.on(view.changesOn, () => (this.#isStale = true));
    setInterval(() => {
      this.#isStale ||= !view.changesOn;
      this.#refresh();
    }, POLL_MS);
  }

  /** Nobody asked for this one, so it waits while someone is aiming at a row. */
  #refresh() {
    const canChange = () => !this.#isAimedAt();
    if (this.#isStale && !this.#latest && canChange()) this.load(canChange);
  }

  async load(canChange = () => true) {
    if (this.#panel.hidden || this.#session.status !== "live") return;
    const q = this.#search.value.trim();
    const request = (this.#latest = this.#find(q));
    this.#isStale = false;
    const rows = await request.then(
      (answer) => this.#rows(answer, q),
      (error) => [h("li.warning", error.message)],
    );
    if (request !== this.#latest) return;
    this.#latest = null;
    if (canChange()) patch(this.#panel.querySelector("ol"), rows);
    else this.#isStale = true;
  }

  async #find(q) {
    const ask = (q) =>
      api("GET", `${this.#route}?${new URLSearchParams({ limit: this.#limit, q })}`);
    const term = this.#view.hasTerms && termFor(q);
    if (!term) return ask(q);
    const found = (await Promise.all([q, term].map(ask))).flatMap((answer) => answer[this.#route]);
    const items = new Map(found.map((item) => [JSON.stringify(item), item])).values();
    return { [this.#route]: [...items].sort((a, b) => b.date.localeCompare(a.date)) };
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

/** `value` tells apart rows that look the same, for `patch`. */
export function buttonRow(value, action, line, detail) {
  const contents = [h("span.line", line), h("small", detail)];
  return h("li", h("button", { value, onclick: reporting(action) }, contents));
}

export function entryRow(value, kind, detail, button) {
  const line = h("span.line", h("b", value), h("span.tag.muted", word(kind)));
  return h("li.entry", h("div", line, h("small", detail)), button);
}

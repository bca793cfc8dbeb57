// The list of kicks and rollbacks, newest first.

import { byId, h, reporting } from "./dom.js";
import { kickTag, ruleOf } from "./evidence.js";
import { watchAim } from "./presses.js";
import { at, ROLLBACKS, word } from "./words.js";

// Bounded apart, so that rollbacks never push a kick out.
const LIMITS = { "li.accusation": 100, "li:not(.accusation)": 50 };
const CLOCK = new Intl.DateTimeFormat([], { timeStyle: "medium", hourCycle: "h23" });

export function connectFeed(session) {
  const list = byId("feed");
  const isAimedAt = watchAim(list);
  const waiting = new DocumentFragment(); // while the list stands still
  session.on("connect", () => [list, waiting].forEach((items) => items.replaceChildren()));
  session.on("frame", () => {
    const { feed, now_ms } = session.frame;
    for (const entry of feed.filter(({ type }) => type !== "chat")) {
      waiting.prepend(item(session, entry, Date.now() - now_ms + entry.at_ms));
    }
    if (!waiting.firstChild) return;
    if (isAimedAt()) return trim(waiting);
    list.prepend(waiting);
    trim(list);
  });
}

function trim(items) {
  for (const [selector, limit] of Object.entries(LIMITS)) {
    [...items.querySelectorAll(selector)].slice(limit).forEach((old) => old.remove());
  }
}

function item(session, entry, date) {
  const { id, player, player_id, map, cell, rule, reason, verb, target } = entry;
  const open = () => (rule ? session.explain(id) : session.watch({ id: player_id, map, cell }));
  const tag = rule ? kickTag(entry) : h("span.tag.rollback", word(reason));
  const line = h("span.line", h("b", player), tag, h("time", CLOCK.format(date)));
  const text = rule ? ruleOf(entry) : `${ROLLBACKS[reason]} (${word(verb)}, ${at(target)})`;
  return h(
    rule ? "li.accusation" : "li",
    h("button", { onclick: reporting(open) }, line, h("small", text)),
  );
}

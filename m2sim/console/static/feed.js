// The list of kicks, rollbacks and chat, newest first.

import { byId, h, reporting } from "./dom.js";
import { at, ROLLBACKS } from "./words.js";

// Bounded apart, so that rollbacks never push a kick out.
const LIMITS = { "li.accusation": 100, "li:not(.accusation)": 50 };
const CLOCK = new Intl.DateTimeFormat([], { timeStyle: "medium", hourCycle: "h23" });

export function connectFeed(session) {
  const list = byId("feed");
  session.on("world", () => list.replaceChildren());
  session.on("frame", () => {
    const { feed, now_ms } = session.frame;
    if (!feed.length) return;
    for (const entry of feed) list.prepend(item(session, entry, Date.now() - now_ms + entry.at_ms));
    for (const [selector, limit] of Object.entries(LIMITS)) {
      [...list.querySelectorAll(selector)].slice(limit).forEach((old) => old.remove());
    }
  });
}

function item(session, entry, date) {
  const { tag, text } = wording(entry);
  const open = () => (entry.rule ? session.explain(entry.id) : visit(session, entry));
  const line = h("span.line", h("b", entry.player), tag, h("time", CLOCK.format(date)));
  return h(
    entry.rule ? "li.accusation" : "li",
    h("button", { onclick: reporting(open) }, line, h("small", text)),
  );
}

function wording({ type, reason, rule, verb, target, text }) {
  if (type === "chat") return { tag: h("span.tag.muted", "says"), text };
  if (type === "rollback") {
    return {
      tag: h("span.tag.rollback", reason),
      text: `${ROLLBACKS[reason]} (${verb}, ${at(target)})`,
    };
  }
  return {
    tag: h("span.tag.kick", `${type === "kick" ? "kicked" : "offence"}: ${reason}`),
    text: rule,
  };
}

const visit = (session, { player_id, map, cell }) => session.watch({ id: player_id, map, cell });

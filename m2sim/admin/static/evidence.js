// What the inspector says about a player or a kick.

import { h } from "./dom.js";
import { at, isMove, ROLLBACKS, tintOfVerdict, utc } from "./words.js";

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

const MANHATTAN = "A distance counted as cells across plus cells down: 2 across and 1 down is 3.";
const LAG =
  "Moves that were on their way when an earlier one was rolled back are excused. This one fits " +
  "no cell at which the client could have believed itself to be.";

export function facts(pairs) {
  const rows = Object.entries(pairs).filter(([, value]) => value);
  return h(
    "dl.facts",
    rows.flatMap(([name, value]) => [h("dt", name), h("dd", value)]),
  );
}

export function kickTag({ kicked, reason }) {
  return h("span.tag.kick", `${kicked ? "kicked" : "offence"}: ${reason}`);
}

export function aboutPlayer(player, nowMs, server) {
  const limitMs = server.max_lead_ms;
  const identity = facts({ Account: accountOf(player), Address: player.address });
  if (!player.recent) return [identity];
  return [
    identity,
    h("div.heading", h("h4", "Speed lead"), h("span.hint", `${player.lead_ms} of ${limitMs} ms`)),
    gauge(player.lead_ms, limitMs),
    h("p.hint", `The allowed pace is ${pace(server)}. A full bar is a kick.`),
    recentMoves(player.recent, nowMs, limitMs),
    glossary(speedTerms(limitMs, server)),
  ];
}

export function aboutKick(kick, server) {
  const limitMs = kick.figures.limit_ms ?? server.max_lead_ms;
  const verdicts = new Set(kick.recent.map(({ verdict }) => verdict));
  const terms = {
    ...(kick.reason === "distance" && { Manhattan: MANHATTAN }),
    ...(kick.reason !== "operator" && kick.reason !== "speed" && { Lag: LAG }),
    ...speedTerms(limitMs, server, kick.figures.step_ms),
  };
  for (const [verdict, meaning] of Object.entries(ROLLBACKS)) {
    if (verdicts.has(verdict)) terms[verdict] = `${meaning} It was rolled back, which is no offence.`;
  }
  if (verdicts.has("waiting")) terms.waiting = "It had arrived, but the pace held it back.";
  return [
    h("p", kickTag(kick), " ", kick.rule),
    !kick.kicked && h("p.hint", "They were not kicked, because kicking is off."),
    facts({ When: utc(kick.date), Account: accountOf(kick), Address: kick.address, By: kick.by }),
    kick.sketch.length && sketch(kick.sketch),
    recentMoves(kick.recent, kick.at_ms, limitMs),
    h("h4", "What the words mean"),
    glossary(terms),
  ];
}

function accountOf({ account, certified }) {
  return account && (certified ? account : `${account} (claimed, not proved)`);
}

/** A kick for speed has the step that was in force then. */
function pace({ allowed_ms: { walk, run } = {} }, stepMs) {
  if (walk !== run && !stepMs) return `a walk every ${walk} ms, or a run every ${run} ms`;
  return (stepMs ?? walk) ? `one move every ${stepMs ?? walk} ms` : "that of the stock client";
}

function speedTerms(limitMs, server, stepMs) {
  return {
    Lead:
      `How far the player is ahead of the allowed pace, ${pace(server, stepMs)}. Each move adds ` +
      `to it, and time drains it. More than ${limitMs} ms is a kick.`,
    Credit:
      `Time without moves, up to ${server.max_credit_ms / 1000} s. It is spent before any lead ` +
      "builds up, so moves that lag has bunched together are never kicked.",
  };
}

function glossary(terms) {
  const list = facts(terms);
  list.classList.add("glossary");
  return list;
}

function gauge(leadMs, limitMs) {
  const part = Math.min(leadMs / limitMs, 1);
  const bar = h(`span.${part < 0.5 ? "good" : part < 0.8 ? "rollback" : "kick"}`);
  bar.style.width = `${100 * part}%`;
  const meter = { role: "meter", ariaLabel: "Lead", ariaValueNow: leadMs, ariaValueMax: limitMs };
  return h("div.gauge", { ...meter, title: `${leadMs} ms` }, bar);
}

const seconds = (ms) => `${(ms / 1000).toFixed(1)} s`;

function recentMoves(actions, nowMs, limitMs) {
  if (!actions.length) return h("p.empty", "No moves yet.");
  const rows = actions
    .toReversed()
    .map(({ arrived_ms, verb, x, y, verdict, lead_ms, credit_ms }) =>
      h(
        "tr",
        h("td", seconds(nowMs - arrived_ms)),
        h("td", `${verb} ${at([x, y])}`),
        h(`td.verdict.${tintOfVerdict(verdict)}`, verdict),
        h("td", isMove(verb) && seconds(credit_ms)),
        h("td", gauge(lead_ms, limitMs)),
      ),
    );
  const titles = ["Ago", "Action", "Verdict", "Credit", "Lead"].map((title) => h("th", title));
  return h("table", h("thead", h("tr", titles)), h("tbody", rows));
}

function sketch(rows) {
  const cells = [...rows.join("")].map((symbol) => {
    const [ground, mark] = SKETCH[symbol] ?? [];
    return h(ground ? `span.${ground}` : "span", mark && h(mark));
  });
  const picture = h(
    "div.sketch",
    { role: "img", ariaLabel: "The surroundings at that moment" },
    cells,
  );
  picture.style.gridTemplateColumns = `repeat(${rows[0].length}, 1fr)`;
  return picture;
}

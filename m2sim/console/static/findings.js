// What the inspector says about a player, a monster or a kick.

import { h } from "./dom.js";
import { at, count, MODES, tintOfVerdict } from "./words.js";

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

export function facts(pairs) {
  const rows = Object.entries(pairs).filter(([, value]) => value);
  return h(
    "dl.facts",
    rows.flatMap(([name, value]) => [h("dt", name), h("dd", value)]),
  );
}

export function aboutPlayer(player, nowMs, limitMs) {
  return [
    h("div.heading", h("h4", "Speed lead"), h("span.hint", `${player.lead_ms} of ${limitMs} ms`)),
    gauge(player.lead_ms, limitMs),
    h("p.hint", "Each move adds to the lead, and time drains it. A full bar is a kick for speed."),
    recentMoves(player.recent, nowMs, limitMs),
  ];
}

export function aboutMonster(monster) {
  const { label, tint, text } = MODES[monster.mode];
  const { target, window, path } = monster;
  const range =
    target && Math.max(...target.cell.map((value, axis) => Math.abs(value - monster.cell[axis])));
  return [
    h("p", h(`span.tag.${tint}`, label)),
    h("p", text),
    facts({
      Target: target && `${target.name}, ${count(range, "cell")} away`,
      Path: window && `${count(path.length, "step")} left`,
      Window:
        window &&
        `${at(window.cell)} to ${at(window.cell.map((value) => value + window.size - 1))}`,
      Temper: monster.hostile ? "hostile on sight" : "peaceful until struck",
      Health: `${monster.hp} of ${monster.max_hp}`,
    }),
  ];
}

export function aboutKick(kick, limitMs) {
  const outcome = kick.kicked ? "kicked" : "rolled back, as kicking is off";
  return [
    h("p", h("span.tag.kick", `${outcome}: ${kick.reason}`)),
    h("p", kick.rule),
    sketch(kick.sketch),
    recentMoves(kick.recent, kick.at_ms, limitMs),
  ];
}

function gauge(leadMs, limitMs) {
  const part = Math.min(leadMs / limitMs, 1);
  const bar = h(`span.${part < 0.5 ? "good" : part < 0.8 ? "rollback" : "kick"}`);
  bar.style.width = `${100 * part}%`;
  const meter = { role: "meter", ariaLabel: "Lead", ariaValueNow: leadMs, ariaValueMax: limitMs };
  return h("div.gauge", { ...meter, title: `${leadMs} ms` }, bar);
}

function recentMoves(actions, nowMs, limitMs) {
  if (!actions.length) return h("p.empty", "No moves yet.");
  const rows = actions
    .toReversed()
    .map(({ arrived_ms, verb, x, y, verdict, lead_ms }) =>
      h(
        "tr",
        h("td", `${((nowMs - arrived_ms) / 1000).toFixed(1)} s`),
        h("td", `${verb} ${at([x, y])}`),
        h(`td.verdict.${tintOfVerdict(verdict)}`, verdict),
        h("td", gauge(lead_ms, limitMs)),
      ),
    );
  const titles = ["Ago", "Action", "Verdict", "Lead"].map((title) => h("th", title));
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

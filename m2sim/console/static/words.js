// What the server's terms mean, in plain words.

/** In the order of the server's `Mode`. */
export const MODES = {
  dead: { label: "dead", tint: "stuck", text: "Its body no longer blocks the cell." },
  dozing: { label: "dozing", tint: "idle", text: "It has no target, and costs next to nothing." },
  wandering: { label: "wandering", tint: "idle", text: "A player is near, but it has no target." },
  astar: {
    label: "A* chase",
    tint: "astar",
    text: "It follows the path that A* found inside a 20×20 window, centred between the two.",
  },
  straight: {
    label: "straight chase",
    tint: "straight",
    text: "It steps straight at its target, which is over 10 cells away or has no path in the window.",
  },
  swinging: {
    label: "swinging",
    tint: "swinging",
    text: "Its target is adjacent, so it stops to swing.",
  },
  stuck: {
    label: "stuck",
    tint: "stuck",
    text: "It got no nearer, and ignores that player for a while.",
  },
  returning: {
    label: "going home",
    tint: "idle",
    text: "It has lost its target, and walks back to where it appeared.",
  },
};

export const ROLLBACKS = {
  blocked: "A wall, closed door, edge or corner is in the way.",
  occupied: "Someone else is in the way.",
  stale: "The client has not caught up with its true cell.",
  overflow: "Too many moves were waiting already.",
  too_soon: "It came too soon after the last.",
  unsupported: "The server does not simulate that action.",
};

export const at = ([x, y]) => `${x},${y}`;
export const count = (n, noun) => `${n.toLocaleString("en")} ${noun}${n === 1 ? "" : "s"}`;

export const isMove = (verb) => verb === "walk" || verb === "run";
export const utc = (isoDate) => isoDate.replace("T", " ").replace("Z", " UTC");

/** Whether a restart keeps these records. */
export function keeping({ has_storage }, records) {
  return has_storage
    ? `${records} are stored, and outlast a restart.`
    : `${records} end with a restart, because M2 runs without --data.`;
}

export function tintOfVerdict(verdict) {
  if (verdict === "accepted") return "good";
  if (verdict === "waiting") return "muted";
  return verdict in ROLLBACKS ? "rollback" : "kick";
}

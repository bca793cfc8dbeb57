// What the server's terms mean, in plain words.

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
    : `${records} end with a restart, because the server runs without a data folder.`;
}

export function tintOfVerdict(verdict) {
  if (verdict === "accepted") return "good";
  if (verdict === "waiting") return "muted";
  return verdict in ROLLBACKS ? "rollback" : "kick";
}

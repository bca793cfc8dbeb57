// Draws why things happen: routes, search windows, trails and refused moves.

import { t } from "./language.js";
import { MODES } from "./modes.js";
import { isMove, tintOfVerdict, word } from "./words.js";

export const FLASH_MS = 2200;

/** These go under the actors. */
export function drawPlans(brush, session, nowMs) {
  const { selection, terrain, actors, you } = session;
  const pointOf = ({ id, cell }) => actors.get(id)?.pointAt(nowMs) ?? cell;
  const { details, kick } = selection;
  if (details?.map === terrain.id && !selection.isGone) {
    if (details.recent) drawTrail(brush, details.recent);
    if (details.target) drawPursuit(brush, details, pointOf);
  }
  if (kick?.map === terrain.id) drawTrail(brush, kick.recent);
  if (you?.map === terrain.id && you.route.length) {
    drawPath(brush, [pointOf(you), you.cell, ...you.route], "you", [1, 6]);
    brush.stroke("you", brush.circle(you.route.at(-1), brush.pixels(0.35, 4)), { width: 2 });
  }
}

/** These go over them. */
export function drawMarks(brush, session, flashes, nowMs) {
  const { selection, terrain, actors } = session;
  const selected = actors.get(selection.actorId);
  if (selected) {
    brush.stroke("text", brush.circle(selected.pointAt(nowMs), brush.pixels(0.5, 3) + 3.5));
    if (selection.lostTarget && !selection.details.target) {
      const rise = -brush.pixels(0.5, 3) - 15;
      brush.label(
        t(`gave up on ${selection.lostTarget}`, `已放弃 ${selection.lostTarget}`),
        selected.pointAt(nowMs),
        "text",
        { rise },
      );
    }
  }
  if (selection.cell) brush.stroke("text", brush.squares([selection.cell], brush.pixels(1, 7)));
  for (const flash of flashes) {
    if (flash.map !== terrain.id || (flash.id && flash.id === selection.kick?.id)) continue;
    drawRefusal(brush, flash, Math.min(2 - (2 * (nowMs - flash.seenMs)) / FLASH_MS, 1));
  }
  if (selection.kick?.map === terrain.id) {
    const { cell, player } = selection.kick;
    brush.stroke("kick", brush.circle(cell, brush.pixels(0.42, 4)), { width: 2 });
    drawRefusal(brush, selection.kick, 1);
    brush.label(player, cell, "kick", { rise: brush.pixels(0.42, 4) + 13 });
  }
}

function drawPursuit(brush, monster, pointOf) {
  const { tint } = MODES[monster.mode];
  if (monster.window) {
    const { cell, size } = monster.window;
    const middle = cell.map((value) => value + (size - 1) / 2);
    const square = brush.squares([middle], size * brush.camera.scale);
    brush.fill(tint, square, 0.06);
    brush.stroke(tint, square, { dash: [6, 5], alpha: 0.7 });
    brush.label(
      t(`${size}×${size} search window`, `${size}×${size} 寻路窗口`),
      [middle[0], cell[1] - 0.5],
      tint,
      { rise: 13 },
    );
    drawPath(brush, [pointOf(monster), monster.cell, ...monster.path], tint);
  } else {
    drawPath(brush, [pointOf(monster), pointOf(monster.target)], tint, [7, 7]);
  }
}

function drawPath(brush, points, tint, dash = []) {
  // From the far end, so that dashes stay put while the near end moves.
  brush.stroke(tint, brush.line(points.toReversed()), { width: 2.5, dash, alpha: 0.9 });
}

function drawTrail(brush, actions) {
  const moves = actions.filter(({ verb }) => isMove(verb));
  let last = null;
  for (const { x, y, verdict } of moves) {
    if (verdict === "accepted") {
      const isStep = last && Math.max(Math.abs(x - last[0]), Math.abs(y - last[1])) <= 2;
      if (isStep) brush.stroke("player", brush.line([last, [x, y]]), { alpha: 0.45 });
      brush.fill("player", brush.circle([x, y], brush.pixels(0.12, 1)), 0.7);
      last = [x, y];
    } else if (tintOfVerdict(verdict) === "rollback") {
      brush.stroke("rollback", brush.cross([x, y], brush.pixels(0.2, 2)));
    }
  }
}

function drawRefusal(brush, { type, cell, target, reason }, alpha) {
  const tint = type === "rollback" ? "rollback" : "kick";
  const reach = brush.pixels(0.3, 3);
  brush.stroke(tint, brush.line([cell, target]), { dash: [4, 5], alpha });
  brush.stroke(tint, brush.cross(target, reach), { width: 2.5, alpha });
  const below = [cell[0], Math.min(Math.max(cell[1], target[1]), cell[1] + 3)];
  brush.label(
    type === "kick" ? t(`kicked: ${reason}`, `已踢出：${word(reason)}`) : word(reason),
    below,
    tint,
    {
      rise: -reach - 17,
      alpha,
    },
  );
}

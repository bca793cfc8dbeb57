// Draws a search at its present step: the lists, each cell's figures, and the routes.

import { drawTerrain } from "./draw-world.js";
import { t } from "./language.js";
import { colour, FONT } from "./palette.js";

const PARENT_SCALE = 13; // pixels for a cell, from which on each detail is drawn
const F_SCALE = 26;
const G_AND_H_SCALE = 46;

/** `changes` are the cells that were blocked or free for this search, unlike the map's own. */
export function drawSearch(brush, terrain, trace, changes, picked) {
  const { context, camera } = brush;
  const cell = brush.pixels(1, 2);
  drawTerrain(brush, { ...terrain, isOpen: () => true, ramparts: [], start_points: [] });
  if (!trace) return brush.drawLabels();
  const { report } = trace;
  brush.fill("floor", brush.squares(changes.freed, cell));
  brush.fill("door", brush.squares(changes.blocked, cell));
  const size = [terrain.width * camera.scale, terrain.height * camera.scale];
  context.drawImage(trace.picture, ...camera.toPixel([-0.5, -0.5]), ...size);
  for (const it of report.avoided) brush.stroke("stuck", brush.cross(it, brush.pixels(0.3, 1)));
  if (report.tile) drawTiles(brush, terrain, trace);
  if (report.window) {
    const { cell: corner, size: side } = report.window;
    const middle = corner.map((value) => value + (side - 1) / 2);
    brush.stroke("astar", brush.squares([middle], side * camera.scale), { dash: [6, 4] });
  }
  drawRoutes(brush, trace);
  drawFigures(brush, trace);
  for (const [end, tint, name] of [
    [report.start, "you", t("start", "起点")],
    [report.goal, "kick", t("goal", "终点")],
  ]) {
    brush.stroke(tint, brush.circle(end, brush.pixels(0.6, 5)), { width: 2.5 });
    brush.label(name, end, tint, { rise: brush.pixels(0.6, 5) + 12 });
  }
  if (trace.next)
    brush.stroke("rollback", brush.squares([trace.next], brush.pixels(1, 6)), { width: 2.5 });
  if (picked) brush.stroke("you", brush.squares([picked], cell));
  brush.drawLabels();
}

function drawTiles(brush, { width, height }, trace) {
  const { tile, rough_route } = trace.report;
  const rule = (from, to) =>
    brush.stroke("portal", brush.line([from, to]), { width: 1, alpha: 0.35 });
  for (let x = tile - 0.5; x < width; x += tile) rule([x, -0.5], [x, height - 0.5]);
  for (let y = tile - 0.5; y < height; y += tile) rule([-0.5, y], [width - 0.5, y]);
  if (trace.leg < 1 && trace.next) return; // the search over rooms is still looking for it
  const anchors = rough_route.map((number) => trace.toCell(number));
  brush.stroke("portal", brush.line(anchors), { width: 2, dash: [2, 5] });
  for (const anchor of anchors) brush.fill("portal", brush.circle(anchor, brush.pixels(0.3, 3)));
}

function drawRoutes(brush, trace) {
  const { route, cheaper } = trace.report;
  const along = ({ cells }) => brush.line(cells.map((number) => trace.toCell(number)));
  if (trace.next) {
    return brush.stroke("rollback", brush.line(trace.wayTo(trace.next)), { width: 2, alpha: 0.7 });
  }
  if (cheaper) brush.stroke("you", along(cheaper), { width: 2, dash: [5, 5], alpha: 0.8 });
  if (route) brush.stroke("astar", along(route), { width: 3 });
}

function drawFigures(brush, trace) {
  const { context, camera } = brush;
  if (camera.scale < PARENT_SCALE) return;
  const [[left, top], [right, bottom]] = [[0, 0], camera.size].map((pixel) =>
    camera.toPoint(pixel).map(Math.round),
  );
  const reached = [];
  for (let y = top; y <= bottom; y++) {
    for (let x = left; x <= right; x++) {
      const it = trace.about([x, y]);
      if (it && it.state !== "earlier") reached.push({ ...it, cell: [x, y] });
    }
  }
  const isLettered = camera.scale >= F_SCALE;
  const pointers = (path) => {
    for (const { cell, parent } of reached.filter((it) => it.parent)) {
      const towards = (share) =>
        camera.toPixel(cell.map((value, axis) => value + share * Math.sign(parent[axis] - value)));
      path.moveTo(...towards(isLettered ? 0.36 : 0));
      path.lineTo(...towards(isLettered ? 0.6 : 0.45));
    }
  };
  brush.stroke("text", pointers, { alpha: 0.55 });
  if (!isLettered) return;
  const isRoomy = camera.scale >= G_AND_H_SCALE;
  const style = { textAlign: "center", textBaseline: "middle", globalAlpha: 1 };
  Object.assign(context, style, { fillStyle: colour("you") });
  for (const { cell, f, g, h } of reached) {
    const [x, y] = camera.toPixel(cell);
    context.font = `bold ${FONT}`;
    context.fillText(f, x, y - (isRoomy ? 7 : 0), camera.scale - 2);
    context.font = FONT;
    if (isRoomy) context.fillText(`${g}+${h}`, x, y + 8, camera.scale - 6);
  }
}

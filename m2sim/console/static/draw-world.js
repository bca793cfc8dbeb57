// Draws what is there: terrain and actors.

import { t } from "./language.js";

const GRID_SCALE = 11; // pixels for a cell, from which on each detail is drawn
const NOSE_SCALE = 11;
const NAME_SCALE = 9;
const SIGN_SCALE = 4;
const SHAPE_SCALE = 3;

export function drawTerrain(brush, terrain) {
  const { context, camera } = brush;
  const [left, top] = camera.toPixel([-0.5, -0.5]);
  const [width, height] = [terrain.width * camera.scale, terrain.height * camera.scale];
  Object.assign(context, {
    imageSmoothingEnabled: camera.scale * devicePixelRatio < 1,
    globalAlpha: 1,
  });
  context.drawImage(terrain.picture, left, top, width, height);
  if (camera.scale >= GRID_SCALE) drawGrid(brush, left, top);
  brush.stroke("line", (path) => path.rect(left, top, width, height), { width: 1 });

  // In real maps nearly every door lies on wall cells.
  for (const door of terrain.doors) drawBarrier(brush, door, terrain.isOpen(door) ? [] : door);
  for (const { cells, blocked } of terrain.ramparts) drawBarrier(brush, cells, blocked);
  const portals = terrain.portals.map((portal) => portal.cell);
  brush.fill("portal", brush.squares(portals, brush.pixels(1, 4)), 0.35);
  brush.fill("portal", brush.squares(portals, brush.pixels(0.55, 3)));
  if (camera.scale >= SIGN_SCALE) drawSigns(brush, terrain.portals);
  if (camera.scale >= NAME_SCALE) {
    for (const cell of terrain.start_points) {
      brush.stroke("wall", brush.circle(cell, brush.pixels(0.3, 2)), { width: 1, alpha: 0.7 });
    }
  }
}

function drawGrid({ context, camera }, left, top) {
  const { scale, size } = camera;
  context.fillStyle = "rgb(0 0 0 / 16%)";
  for (let x = left % scale; x < size[0]; x += scale)
    context.fillRect(Math.round(x), 0, 1, size[1]);
  for (let y = top % scale; y < size[1]; y += scale) context.fillRect(0, Math.round(y), size[0], 1);
}

/** One for each row of portals that lead to the same map. */
function drawSigns(brush, portals) {
  portals.forEach(({ cell, to_map }, i) => {
    const last = portals[i - 1];
    if (
      last?.to_map === to_map &&
      cell.every((value, axis) => Math.abs(value - last.cell[axis]) <= 2)
    )
      return;
    brush.label(t(`to ${to_map}`, `通往 ${to_map}`), cell, "portal", {
      rise: brush.pixels(0.5, 2) + 11,
    });
  });
}

function drawBarrier(brush, cells, blocked) {
  const side = brush.pixels(1, 2);
  brush.fill("door", brush.squares(cells, side), 0.25);
  brush.stroke("door", brush.squares(cells, side), { width: 1, alpha: 0.7 });
  brush.fill("door", brush.squares(blocked, side));
}

export function drawActors(brush, { actors, you, selection }, nowMs) {
  const { camera } = brush;
  const radius = brush.pixels(0.42, 3);
  const foremost = [];
  for (const actor of actors) {
    const point = actor.pointAt(nowMs);
    const pixel = camera.toPixel(point);
    if (actor.group === "castle" || !brush.sees(pixel)) continue;
    const tint = actor.id === you?.id ? "you" : actor.tint;
    const isMonster = actor.group === "monsters";
    if (camera.scale < SHAPE_SCALE) brush.speck(tint, pixel, isMonster ? 3 : 4);
    else brush.fill(tint, isMonster ? diamond(pixel, radius * 1.2) : brush.circle(point, radius));
    if (camera.scale >= NOSE_SCALE) brush.fill("void", nose(pixel, radius, actor.facing), 0.8);
    const label = [actor.name, point, tint, { rise: radius + 13 }];
    if (tint === "you" || actor.id === selection.actorId) foremost.push(label);
    else if (camera.scale >= NAME_SCALE && !isMonster) brush.label(...label);
  }
  for (const label of foremost) brush.label(...label);
}

function diamond([x, y], reach) {
  return (path) => {
    path.moveTo(x, y - reach);
    path.lineTo(x + reach, y);
    path.lineTo(x, y + reach);
    path.lineTo(x - reach, y);
  };
}

/** An arrowhead that shows which way the actor faces. */
function nose([x, y], radius, facing) {
  const corners = [
    [0, 0.65],
    [2.3, 0.55],
    [Math.PI, 0.1],
    [-2.3, 0.55],
  ];
  return (path) => {
    for (const [turn, reach] of corners) {
      const angle = (facing * Math.PI) / 4 + turn;
      path.lineTo(x + Math.sin(angle) * reach * radius, y - Math.cos(angle) * reach * radius);
    }
  };
}

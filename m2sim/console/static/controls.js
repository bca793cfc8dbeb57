// What pointers and keys do on the map.

import { byId, reporting, setText } from "./dom.js";
import { DOUBLE_TAP_MS, watchGestures } from "./gestures.js";
import { api } from "./server.js";
import { at } from "./words.js";

const PICK_PIXELS = 12;
const ZOOM_STEP = 1.5;
const ARROWS = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] };

export function connectControls(canvas, session) {
  const { camera } = session;
  const fit = () => {
    session.follow(0);
    camera.fit();
  };
  const [zoomIn, zoomOut] = [() => camera.zoom(ZOOM_STEP), () => camera.zoom(1 / ZOOM_STEP)];
  byId("zoom-in").onclick = zoomIn;
  byId("zoom-out").onclick = zoomOut;
  byId("zoom-fit").onclick = fit;
  connectPointers(canvas, session);

  const keys = {
    "+": zoomIn,
    "=": zoomIn,
    "-": zoomOut,
    0: fit,
    p: () => selectNext(session, "players"),
    m: () => selectNext(session, "monsters"),
    enter: () => session.selection.cell && goTo(session, session.selection.cell),
  };
  canvas.onkeydown = reporting((event) => {
    const [arrow, action] = [ARROWS[event.key], keys[event.key.toLowerCase()]];
    if (!session.terrain || event.ctrlKey || event.metaKey || event.altKey || !(arrow || action))
      return;
    event.preventDefault();
    return arrow ? moveCursor(session, arrow, event.shiftKey ? 10 : 1) : action();
  });
  addEventListener("keydown", ({ key, target }) => {
    if (key !== "Escape" || target.closest("dialog, input")) return;
    if (session.playerToMove) session.chooseWhereToMove(null);
    else session.select({});
  });
}

function connectPointers(canvas, session) {
  const { camera } = session;
  const cellAt = (pixel) => {
    const cell = pixel && camera.toPoint(pixel).map(Math.round);
    return cell && session.terrain?.contains(cell) ? cell : null;
  };
  const actorAt = (pixel) =>
    session.actors.near(
      camera.toPoint(pixel),
      Math.max(PICK_PIXELS / camera.scale, 0.6),
      performance.now(),
    );
  let firstTap = null;
  let revealing;

  watchGestures(canvas, {
    pan(pixels) {
      if (session.followedId) session.follow(0);
      camera.pan(pixels);
    },
    zoom: (factor, pixel) => camera.zoom(factor, pixel),
    tap: reporting((pixel) => {
      const [cell, actor] = [cellAt(pixel), actorAt(pixel)];
      firstTap = session.playerToMove ? null : { cell, selection: session.selection };
      if (session.playerToMove) return cell && goTo(session, cell);
      // On a phone the tab must not change until this is known not to be a double-tap.
      session.select(actor ? { actorId: actor.id } : { cell }, { reveal: false });
      clearTimeout(revealing);
      revealing = setTimeout(() => session.revealSelection(), DOUBLE_TAP_MS);
    }),
    doubleTap() {
      if (!firstTap?.cell) return;
      clearTimeout(revealing);
      // So that you can run from a monster and still watch it.
      session.select(firstTap.selection, { reveal: false });
      session.walkTo(firstTap.cell);
    },
    hover(pixel) {
      const [cell, readout] = [cellAt(pixel), byId("pointer")];
      readout.hidden = !cell;
      if (cell)
        setText(
          readout,
          `${at(cell)} ${actorAt(pixel)?.name ?? session.terrain.survey(cell).name}`,
        );
    },
  });
}

/** Sends there the player who is being moved, or else your own. */
async function goTo(session, [x, y]) {
  const player = session.playerToMove;
  if (!player) return session.walkTo([x, y]);
  session.select({ actorId: player.id });
  await api("POST", "move", { player: player.id, map: session.terrain.id, x, y });
}

function moveCursor(session, arrow, cells) {
  const { selection, actors, camera, terrain, you, playerToMove } = session;
  const start = selection.cell ?? actors.get(selection.actorId ?? you?.id)?.cell ?? camera.centre;
  const cell = start.map((value, axis) => Math.round(value) + arrow[axis] * cells);
  if (!terrain.contains(cell)) return;
  session.select({ cell });
  session.chooseWhereToMove(playerToMove);
  camera.follow(cell);
}

function selectNext(session, group) {
  const actors = session.actors.inGroup(group);
  const next =
    actors[(actors.findIndex(({ id }) => id === session.selection.actorId) + 1) % actors.length];
  return next && session.watch({ id: next.id, map: session.terrain.id, cell: next.cell });
}

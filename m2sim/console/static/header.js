// The map picker, the head count, and whatever the page has to say about its own state.

import { choose } from "./dialogs.js";
import { byId, reporting, setText } from "./dom.js";
import { count } from "./words.js";

const MAP_STATES = {
  unopened: "Nobody has entered this map yet, so its monsters have not spawned.",
  paused: "No player is on this map, so its monsters stand still.",
};

export function connectHeader(session) {
  const picker = byId("map-picker");
  picker.onclick = reporting(() => chooseMap(session));
  byId("cancel-move").onclick = () => session.chooseWhereToMove(null);

  session.on("frame", () => {
    const { frame, terrain, actors } = session;
    const here = headCount(session, terrain.id);
    picker.value = terrain.id;
    setText(picker, session.mapLabel(terrain.id) + (here && ` · ${here}`));
    const corners = terrain.corner_cutting ? "corners may be cut" : "no corner cutting";
    setText(byId("map-facts"), `${terrain.width}×${terrain.height} · ${corners}`);
    const monsters = actors.inGroup("monsters").filter(({ mode }) => mode !== "dead").length;
    setText(
      byId("census"),
      `${count(frame.players, "player")} online · ${count(monsters, "monster")} here`,
    );
  });

  session.on("change", () => {
    const text = bannerText(session);
    picker.disabled = session.status !== "live";
    setText(byId("banner-text"), text ?? "");
    byId("banner").hidden = !text;
    byId("cancel-move").hidden = !session.playerToMove;
  });
}

/** Those with players come first. */
async function chooseMap(session) {
  const maps = session.world.maps
    .map(({ id }) => ({ id, label: session.mapLabel(id) }))
    .sort((a, b) => playersOn(session, b.id) - playersOn(session, a.id));
  const map = await choose("Show a map", maps, ({ id }) => headCount(session, id));
  if (!map) return;
  session.follow(0);
  await session.showMap(map.id);
}

const playersOn = ({ frame }, id) => (Object.hasOwn(frame.inhabited, id) ? frame.inhabited[id] : 0);
const headCount = (session, id) =>
  playersOn(session, id) ? count(playersOn(session, id), "player") : "";

function bannerText({ status, playerToMove, frame, mapState, world }) {
  if (status === "lost") return "The server is lost. Trying to reconnect…";
  if (status === "full") {
    const limit = `${world.max_pages} pages of this console are open, which is the most.`;
    return `${limit} This one goes live as soon as another is closed.`;
  }
  if (playerToMove) return `Pick the cell for ${playerToMove.name}, on any map.`;
  if (frame?.gates === 0) return "No gate is connected to this M2, so nobody can play.";
  const invitation = frame?.players || world?.cannot_play ? "" : " Join, or start a crowd.";
  return MAP_STATES[mapState] && MAP_STATES[mapState] + invitation;
}

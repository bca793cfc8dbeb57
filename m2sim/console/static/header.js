// The map picker, the head count, and whatever the page has to say about its own state.

import { byId, reporting, setText, toast } from "./dom.js";
import { count } from "./words.js";

const STATUS = { connecting: "Connecting", live: "Live", lost: "Reconnecting" };
const MAP_STATES = {
  unopened: "Nobody has entered this map yet, so its monsters have not spawned.",
  paused: "No player is on this map, so its monsters stand still.",
};

export function connectHeader(session) {
  const picker = byId("map-picker");
  let shownTerrain = null;
  let shownCounts = "";

  picker.onchange = reporting(async () => {
    session.follow(0);
    await session.showMap(picker.value).catch((error) => {
      picker.value = session.terrain.id;
      toast(error.message);
    });
  });

  session.on("world", () => {
    picker.replaceChildren(...session.world.maps.map((map) => new Option(labelOf(map), map.id)));
    shownCounts = "";
  });

  session.on("frame", () => {
    const { frame, terrain, actors, world } = session;
    if (terrain !== shownTerrain) {
      shownTerrain = terrain;
      picker.value = terrain.id;
      const corners = terrain.corner_cutting ? "corners may be cut" : "no corner cutting";
      setText(byId("map-facts"), `${terrain.width}×${terrain.height} · ${corners}`);
    }
    // Changing the options would close the list under someone who is choosing.
    if (JSON.stringify(frame.inhabited) !== shownCounts && document.activeElement !== picker) {
      shownCounts = JSON.stringify(frame.inhabited);
      const counts = new Map(Object.entries(frame.inhabited));
      world.maps.forEach((map, i) => setText(picker.options[i], labelOf(map, counts.get(map.id))));
    }
    const monsters = actors.inGroup("monsters").filter(({ mode }) => mode !== "dead").length;
    setText(
      byId("census"),
      `${count(frame.players, "player")} online · ${count(monsters, "monster")} here`,
    );
  });

  session.on("change", () => {
    const [status, banner, text] = [byId("status"), byId("banner"), bannerText(session)];
    setText(status, STATUS[session.status]);
    status.className = session.status;
    document.body.classList.toggle("offline", session.status === "lost");
    setText(banner, text ?? "");
    banner.hidden = !text;
  });
}

function labelOf({ id, title }, players) {
  const name = title && title !== id ? `${title} (${id})` : id;
  return players ? `${name} · ${count(players, "player")}` : name;
}

function bannerText({ status, playerToMove, frame, mapState, world }) {
  if (status === "lost") return "The server is lost. Trying to reconnect…";
  if (playerToMove) return `Pick the cell for ${playerToMove.name}, on any map. Esc cancels.`;
  if (frame?.gates === 0) return "No gate is connected to this M2, so nobody can play.";
  const invitation = frame?.players || world?.cannot_play ? "" : " Join, or start a crowd.";
  return MAP_STATES[mapState] && MAP_STATES[mapState] + invitation;
}

// The map picker, the head count, and whatever the page has to say about its own state.

import { choose } from "./dialogs.js";
import { byId, reporting, setText } from "./dom.js";
import { t } from "./language.js";
import { count } from "./words.js";

const MAP_STATES = {
  unopened: t(
    "Nobody has entered this map yet, so its monsters have not spawned.",
    "还没有人进入这张地图，所以怪物尚未刷出。",
  ),
  paused: t(
    "No player is on this map, so its monsters stand still.",
    "这张地图上没有玩家，所以怪物静止不动。",
  ),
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
    const corners = terrain.corner_cutting
      ? t("corners may be cut", "可斜穿墙角")
      : t("no corner cutting", "不可斜穿墙角");
    setText(byId("map-facts"), `${terrain.width}×${terrain.height} · ${corners}`);
    const monsters = actors.inGroup("monsters").filter(({ mode }) => mode !== "dead").length;
    setText(
      byId("census"),
      t(
        `${count(frame.players, "player")} online · ${count(monsters, "monster")} here`,
        `在线 ${frame.players} 人 · 本图怪物 ${monsters} 只`,
      ),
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
  const map = await choose(t("Show a map", "选择地图"), maps, ({ id }) => headCount(session, id));
  if (!map) return;
  session.follow(0);
  await session.showMap(map.id);
}

const playersOn = ({ frame }, id) => (Object.hasOwn(frame.inhabited, id) ? frame.inhabited[id] : 0);
const headCount = (session, id) =>
  playersOn(session, id) ? count(playersOn(session, id), "player", "人") : "";

function bannerText({ status, playerToMove, frame, mapState, world }) {
  if (status === "lost")
    return t("The server is lost. Trying to reconnect…", "与服务器断开，正在重连…");
  if (status === "full") {
    const limit = t(
      `${world.max_pages} pages of this console are open, which is the most.`,
      `控制台页面已打开 ${world.max_pages} 个，达到上限。`,
    );
    return t(
      `${limit} This one goes live as soon as another is closed.`,
      `${limit}关闭任意一个后，本页会自动连接。`,
    );
  }
  if (playerToMove)
    return t(
      `Pick the cell for ${playerToMove.name}, on any map.`,
      `请在任意地图上为 ${playerToMove.name} 选择目标格。`,
    );
  if (frame?.gates === 0)
    return t(
      "No gate is connected to this M2, so nobody can play.",
      "没有网关连接到这个 M2，玩家无法进入。",
    );
  const invitation =
    frame?.players || world?.cannot_play
      ? ""
      : t(" Join, or start a crowd.", "请进入游戏，或启动一群正常玩家。");
  return MAP_STATES[mapState] && MAP_STATES[mapState] + invitation;
}

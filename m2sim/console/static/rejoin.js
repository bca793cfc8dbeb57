// Your player lives as long as the page's connection. After a reload or a break, it joins again.

import { byId } from "./dom.js";
import { t } from "./language.js";
import { api } from "./server.js";

const POLL_MS = 200;
const PATIENCE_MS = 12_000; // the server takes up to 10 s to notice that a connection is dead

export function connectRejoin(session) {
  let isNewConnection = false;
  let last = null; // your player in the last frame of this connection
  const forget = () => sessionStorage.removeItem("playing");
  session.on("connect", () => ([isNewConnection, last] = [true, null]));
  byId("leave").addEventListener("click", forget);
  session.on("frame", () => {
    const [name, { you }] = [sessionStorage.playing, session.frame];
    if (isNewConnection && name) rejoin(session, name);
    // The name is kept while its player is on the way back, as the page may be reloaded again.
    if (you && !last) sessionStorage.playing = you.name;
    if (last && !you) forget();
    [isNewConnection, last] = [false, you];
  });
  session.on("refusal", () => session.frame?.you || forget());
}

async function rejoin(session, name) {
  byId("name").value = name;
  const { cannot_play } = session.world;
  const next = cannot_play ? t(".", "。") : t(", and is joining again.", "，正在重新进入。");
  session.notify(
    t(
      `${name} left when the page was reloaded or lost the server${next}`,
      `${name} 因页面刷新或断线而退出${next}`,
    ),
  );
  if (cannot_play) return sessionStorage.removeItem("playing");
  const untilMs = performance.now() + PATIENCE_MS;
  while ((await isOnline(name)) && performance.now() < untilMs) {
    await new Promise((resolve) => setTimeout(resolve, POLL_MS));
  }
  if (!session.frame.you) session.send({ join: name });
}

async function isOnline(name) {
  const query = new URLSearchParams({ q: name, limit: 1 });
  const answer = await api("GET", `players?${query}`).catch(() => null);
  return answer?.players[0]?.name === name;
}

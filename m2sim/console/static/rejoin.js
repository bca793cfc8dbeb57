// Your player lives as long as the page's connection. After a reload or a break, it joins again.

import { byId } from "./dom.js";
import { t } from "./language.js";
import { api } from "./server.js";

const POLL_MS = 200;
const PATIENCE_MS = 12_000; // the server takes up to 10 s to notice that a connection is dead

export function connectRejoin(session) {
  let isNewConnection = false;
  session.on("connect", () => (isNewConnection = true));
  session.on("frame", () => {
    const name = sessionStorage.playing;
    if (isNewConnection && name) rejoin(session, name);
    isNewConnection = false;
    sessionStorage.playing = session.you?.name ?? "";
  });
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
  if (cannot_play) return;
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

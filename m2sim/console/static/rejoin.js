// Your player lives as long as the page's connection. After a reload or a break, it joins again.

import { byId } from "./dom.js";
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
  const next = cannot_play ? "." : ", and is joining again.";
  session.notify(`${name} left when the page was reloaded or lost the server${next}`);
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

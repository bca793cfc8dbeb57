// Starts M2's page: the parts that every host has, and those around the map.

import { connectChat } from "./chat.js";
import { connectControls } from "./controls.js";
import { byId, reporting, toast } from "./dom.js";
import { connectFeed } from "./feed.js";
import { connectHeader } from "./header.js";
import { describeWorld } from "./inspect-world.js";
import { t } from "./language.js";
import { MapSession } from "./map-session.js";
import { connectPage } from "./page.js";
import { connectPlay } from "./play.js";
import { connectRejoin } from "./rejoin.js";
import { SearchView } from "./search.js";
import { api } from "./server.js";
import { Stage } from "./stage.js";
import { count } from "./words.js";

const SHOWN_FINDINGS = 3;

export const session = new MapSession();
export const stage = new Stage(byId("map"), session);
export const search = new SearchView(session);

byId("messages").append(byId("toasts")); // over the map, where they hide no control
byId("reload").onclick = reporting(async () => {
  const { findings } = await api("POST", "reload");
  const lines = findings.map(({ file, line, message }) => `${file}:${line}: ${message}`);
  const outcome = t(
    `Read the lists again, with ${count(lines.length, "problem")}.`,
    `名单已重新加载，发现 ${lines.length} 个问题。`,
  );
  toast([outcome, ...lines.slice(0, SHOWN_FINDINGS)].join("\n"));
  session.emit("ban");
});

connectPage(session, describeWorld);
connectControls(byId("map"), session);
connectHeader(session);
connectPlay(session);
connectChat(session);
connectRejoin(session);
connectFeed(session);
session.run();

// Connects the page's parts to one session.

import { connectControls } from "./controls.js";
import { byId, showTab } from "./dom.js";
import { connectFeed } from "./feed.js";
import { connectHeader } from "./header.js";
import { connectInspector } from "./inspector.js";
import { connectPlay } from "./play.js";
import { Session } from "./session.js";
import { Stage } from "./stage.js";

export const session = new Session();
export const stage = new Stage(byId("map"), session);

connectControls(byId("map"), session);
connectHeader(session);
connectPlay(session);
connectInspector(session);
connectFeed(session);
for (const tab of document.querySelectorAll("nav button")) {
  tab.onclick = () => showTab(tab.dataset.tab);
}
session.run();

// Connects the page's parts to one session.

import { connectBanForm } from "./ban-form.js";
import { connectChat } from "./chat.js";
import { connectControls } from "./controls.js";
import { connectDialogs } from "./dialogs.js";
import { byId } from "./dom.js";
import { connectFeed } from "./feed.js";
import { connectHeader } from "./header.js";
import { connectInspector } from "./inspector.js";
import { connectLists } from "./lists.js";
import { connectPlay } from "./play.js";
import { ignoreDoublePresses } from "./presses.js";
import { connectRejoin } from "./rejoin.js";
import { Session } from "./session.js";
import { Stage } from "./stage.js";
import { connectTabs } from "./tabs.js";

export const session = new Session();
export const stage = new Stage(byId("map"), session);

ignoreDoublePresses();
connectTabs();
connectDialogs();
connectControls(byId("map"), session);
connectHeader(session);
connectPlay(session);
connectChat(session);
connectRejoin(session);
connectInspector(session);
connectFeed(session);
connectLists(session);
connectBanForm(session);
session.run();

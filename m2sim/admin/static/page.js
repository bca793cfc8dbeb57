// Connects the parts that every host's page has.

import { connectBanForm } from "./ban-form.js";
import { connectDialogs } from "./dialogs.js";
import { byId, setText } from "./dom.js";
import { connectInspector, describeSelection } from "./inspector.js";
import { t } from "./language.js";
import { connectLists } from "./lists.js";
import { ignoreDoublePresses } from "./presses.js";
import { connectTabs } from "./tabs.js";

const STATUS = {
  connecting: t("Connecting", "连接中"),
  live: t("Live", "已连接"),
  lost: t("Reconnecting", "重连中"),
  full: t("Waiting", "等待中"),
};

/** `describe` says what the inspector shows. */
export function connectPage(session, describe = describeSelection) {
  ignoreDoublePresses();
  connectTabs();
  connectDialogs();
  connectInspector(session, describe);
  connectLists(session);
  connectBanForm(session);
  session.on("change", () => {
    setText(byId("status"), STATUS[session.status]);
    byId("status").className = session.status;
    document.body.classList.toggle("offline", session.status === "lost");
  });
}

// The Inspect panel: what is selected, and what can be done to it.

import { askForBan } from "./ban-form.js";
import { confirm } from "./dialogs.js";
import { byId, h, patch, reporting } from "./dom.js";
import { aboutKick, aboutPlayer } from "./evidence.js";
import { t } from "./language.js";
import { api } from "./server.js";
import { nameOf, place } from "./words.js";

/** `describe(session)` gives a view: a `title`, and perhaps a `key`, `actions` and `findings`. */
export function connectInspector(session, describe) {
  const [subject, findings] = [byId("subject"), byId("findings")];
  session.on("change", () => {
    const { key = "", title, actions, ...view } = describe(session);
    if (subject.dataset.key !== key) byId("inspector").scrollTop = 0;
    patch(subject, [title, actions && h("div.actions", actions)], key);
    patch(findings, view.findings ?? []);
  });
}

const INVITATION = t("Select a player or an offence.", "选择一名玩家或一条违规记录，查看详情。");

/** A host may have an `invitation`, and findings `aboutKick` and `aboutPlayer`, of its own. */
export function describeSelection(session, host = {}) {
  const words = { invitation: INVITATION, aboutKick, aboutPlayer, ...host };
  const { kick, actorId, details, isGone } = session.selection;
  if (kick) return describeKick(session, kick, words);
  if (isGone)
    return {
      title: h(
        "p.empty",
        t(`${details?.name ?? "That player"} is gone.`, `${details?.name ?? "该玩家"} 已下线。`),
      ),
    };
  if (details) return describePlayer(session, details, words);
  return { title: !actorId && h("p.empty", words.invitation) };
}

export function title(icon, name, { map, cell }) {
  return h("h3", h(`i.${icon}`), h("span", name), map && h("small", place(cell, map)));
}

/** Its style gives it a fixed place among the actions. Without an action it is disabled. */
export function button(label, style, action) {
  return h(`button.${style}`, { onclick: reporting(action), disabled: !action }, label);
}

function banButton(character, { account, address, certified }) {
  const ban = () => askForBan({ character, account, address, certified });
  return button(t("Ban…", "封禁…"), "fourth.danger", ban);
}

function describeKick(session, kick, words) {
  return {
    key: `kick ${kick.id}`,
    title: title("cross.kick", nameOf(kick.player), kick),
    actions: [banButton(kick.player, kick)],
    findings: words.aboutKick(kick, session.server),
  };
}

function describePlayer(session, player, words) {
  const { id, name } = player;
  const kick = async () => {
    const { run } = session.server;
    const consequence = t(
      "They are disconnected, and can log in again at once. A ban keeps them out.",
      "对方会立即掉线，但可以马上重新登录。要阻止其登录，请用封禁。",
    );
    if (await confirm(t(`Kick ${name}?`, `把 ${name} 踢下线？`), consequence, t("Kick", "踢下线")))
      await api("POST", "kick", { player: id, name, run });
  };
  return {
    key: `actor ${id} ${name}`,
    title: title("disc.player", nameOf(name), player),
    actions: [button(t("Kick…", "踢下线…"), "third.danger", kick), banButton(name, player)],
    findings: words.aboutPlayer(player, player.now_ms, session.server),
  };
}

// The Inspect panel: what is selected, and what can be done to it.

import { askForBan } from "./ban-form.js";
import { confirm } from "./dialogs.js";
import { byId, h, patch, reporting } from "./dom.js";
import { aboutKick, aboutPlayer } from "./evidence.js";
import { api } from "./server.js";
import { at } from "./words.js";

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

export function describeSelection(session, invitation = "Select a player or a kick.") {
  const { kick, actorId, details, isGone } = session.selection;
  if (kick) return describeKick(session, kick);
  if (isGone) return { title: h("p.empty", `${details?.name ?? "That player"} is gone.`) };
  if (details) return describePlayer(session, details);
  return { title: !actorId && h("p.empty", invitation) };
}

export function title(icon, name, { map, cell }) {
  return h("h3", h(`i.${icon}`), h("span", name), map && h("small", `${at(cell)} on ${map}`));
}

/** Its style gives it a fixed place among the actions. Without an action it is disabled. */
export function button(label, style, action) {
  return h(`button.${style}`, { onclick: reporting(action), disabled: !action }, label);
}

function banButton(character, { account, address, certified }) {
  const ban = () => askForBan({ character, account, address, certified });
  return button("Ban…", "fourth.danger", ban);
}

function describeKick(session, kick) {
  return {
    key: `kick ${kick.id}`,
    title: title("cross.kick", kick.player, kick),
    actions: [banButton(kick.player, kick)],
    findings: aboutKick(kick, session.server),
  };
}

function describePlayer(session, player) {
  const { id, name } = player;
  const kick = async () => {
    const consequence = "They are disconnected, and can log in again at once. A ban keeps them out.";
    if (await confirm(`Kick ${name}?`, consequence, "Kick"))
      await api("POST", "kick", { player: id, name });
  };
  return {
    key: `actor ${id} ${name}`,
    title: title("disc.player", name, player),
    actions: [button("Kick…", "third.danger", kick), banButton(name, player)],
    findings: aboutPlayer(player, player.now_ms, session.server),
  };
}

// The dialog that asks for a ban's details, and is its confirmation too.

import { byId, setText, toast } from "./dom.js";
import { api } from "./server.js";
import { keeping } from "./words.js";

let suspect = {};

/** `who` may give a `character`, `account` and `address`, and whether the account is `certified`. */
export function askForBan(who = {}) {
  suspect = who;
  byId("ban-form").reset();
  setText(byId("ban-title"), who.character ? `Ban ${who.character}?` : "New ban");
  byId("ban-error").hidden = true;
  showKind();
  byId("ban").showModal();
}

export function connectBanForm(session) {
  session.on("connect", () => setText(byId("ban-lasts"), keeping(session.server, "Bans")));
  byId("ban-kind").onchange = showKind;
  let isSending = false;
  byId("ban-form").onsubmit = async (event) => {
    event.preventDefault();
    if (isSending) return;
    isSending = true;
    try {
      const ban = await api("POST", "bans", {
        [byId("ban-kind").value]: byId("ban-value").value,
        reason: byId("ban-reason").value,
        seconds: Number(byId("ban-seconds").value) || null,
      });
      byId("ban").close();
      toast(`Banned the ${ban.kind} ${ban.value}.`);
      session.emit("ban");
    } catch (error) {
      setText(byId("ban-error"), error.message);
      byId("ban-error").hidden = false;
    }
    isSending = false;
  };
}

function showKind() {
  const kind = byId("ban-kind").value;
  if (suspect.character) byId("ban-value").value = suspect[kind] ?? "";
  setText(byId("ban-hint"), hint(kind));
}

function hint(kind) {
  if (kind === "character") return "Only this name. Its owner can come back under another.";
  if (kind === "address") {
    return "Everyone who comes from there. A range is 10.0.0.0/24, 10.0.0.* or 10.0.0.5-10.0.0.9.";
  }
  return suspect.account && !suspect.certified
    ? "The client only claimed this account, and others may give the same. They all go."
    : "Every character of this account.";
}

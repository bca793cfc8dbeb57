// The dialog that asks for a ban's details, and is its confirmation too.

import { byId, setText, toast } from "./dom.js";
import { t } from "./language.js";
import { api } from "./server.js";
import { keeping, word } from "./words.js";

let suspect = {};

/** `who` may give a `character`, `account` and `address`, and whether the account is `certified`. */
export function askForBan(who = {}) {
  suspect = who;
  byId("ban-form").reset();
  setText(
    byId("ban-title"),
    who.character
      ? t(`Ban ${who.character}?`, `封禁 ${who.character}？`)
      : t("New ban", "添加封禁"),
  );
  byId("ban-error").hidden = true;
  showKind();
  byId("ban").showModal();
}

export function connectBanForm(session) {
  session.on("connect", () =>
    setText(byId("ban-lasts"), keeping(session.server, t("Bans", "封禁记录"))),
  );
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
      toast(t(`Banned the ${ban.kind} ${ban.value}.`, `已封禁${word(ban.kind)} ${ban.value}。`));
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
  if (kind === "character")
    return t(
      "Only this name. Its owner can come back under another.",
      "只封这个角色名，对方仍可换个角色进入游戏。",
    );
  if (kind === "address") {
    return t(
      "Everyone who comes from there. A range is 10.0.0.0/24, 10.0.0.* or 10.0.0.5-10.0.0.9.",
      "来自该 IP 的所有人。IP 段可写成 10.0.0.0/24、10.0.0.* 或 10.0.0.5-10.0.0.9。",
    );
  }
  return suspect.account && !suspect.certified
    ? t(
        "The client only claimed this account, and others may give the same. They all go.",
        "该账号只是客户端自报的，别人也可能报同一个，他们都会被封。",
      )
    : t("Every character of this account.", "该账号下的所有角色。");
}

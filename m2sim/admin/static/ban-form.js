// The dialog that asks for a ban's details, and is its confirmation too.

import { afterTyping, byId, onSubmit, setText, toast } from "./dom.js";
import { t } from "./language.js";
import { api } from "./server.js";
import { count, keeping, word } from "./words.js";

let suspect = {};
let toldOf = null; // the target whose reach the dialog shows

/** `who` may give a `character`, `account` and `address`, and whether the account is `certified`. */
export function askForBan(who = {}) {
  suspect = who;
  byId("ban-form").reset();
  byId("ban-kind").value = who.address && !who.character ? "address" : "character";
  const name = who.character || who.address;
  setText(byId("ban-title"), name ? t(`Ban ${name}?`, `封禁 ${name}？`) : t("New ban", "添加封禁"));
  showKind();
  byId("ban").showModal();
}

export function connectBanForm(session) {
  session.on("connect", () =>
    setText(byId("ban-lasts"), keeping(session.server, t("Bans", "封禁记录"))),
  );
  byId("ban-kind").onchange = showKind;
  byId("ban-value").oninput = forgetReach;
  afterTyping(byId("ban-value"), previewQuietly);
  onSubmit("ban-form", () => submit(session).catch((error) => showError(error.message)));
}

async function submit(session) {
  const [kind, value] = target();
  const isNews = toldOf !== String([kind, value]);
  // Whoever was quicker than the preview sees it first, if more than one player would go.
  if (isNews && (await preview()) > 1) return;
  if (!byId("ban").open || String(target()) !== String([kind, value])) return;
  const ban = await api("POST", "bans", {
    [kind]: value,
    reason: byId("ban-reason").value,
    seconds: Number(byId("ban-seconds").value) || null,
  });
  byId("ban").close();
  toast(t(`Banned the ${ban.kind} ${ban.value}.`, `已封禁${word(ban.kind)} ${ban.value}。`));
  session.emit("ban");
}

const target = () => [byId("ban-kind").value, byId("ban-value").value];

/** Shows how many players the ban would drop, and resolves to that number. */
async function preview() {
  const [kind, value] = target();
  const { players, names } = await api("POST", "bans/preview", { [kind]: value });
  if (String(target()) !== String([kind, value])) return players;
  const who = names.join(t(", ", "、")) + (players > names.length ? "…" : "");
  const text = players
    ? t(
        `It drops ${count(players, "player")} now: ${who}`,
        `将立即断开 ${players} 名在线玩家：${who}`,
      )
    : t("It drops nobody who is online now.", "不会断开任何在线玩家。");
  setText(byId("ban-reach"), text);
  byId("ban-reach").classList.toggle("many", players > 1);
  toldOf = String([kind, value]);
  return players;
}

/** Half a value is no mistake yet. */
function previewQuietly() {
  if (byId("ban-value").value) preview().catch(() => {});
}

function forgetReach() {
  toldOf = null;
  setText(byId("ban-reach"), "");
  showError("");
}

function showError(text) {
  setText(byId("ban-error"), text);
  byId("ban-error").hidden = !text;
}

function showKind() {
  const kind = byId("ban-kind").value;
  if (suspect.character || suspect.address) byId("ban-value").value = suspect[kind] ?? "";
  setText(byId("ban-hint"), hint(kind));
  forgetReach();
  previewQuietly();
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

// The Play panel: your own player, and the buttons that start bots and a chase.

import { Chase } from "./chase.js";
import { byId, h, onSubmit, reporting, setText, toast } from "./dom.js";
import { t } from "./language.js";
import { api } from "./server.js";
import { at, count, ROLLBACKS, word } from "./words.js";

const CROWD = 15;
const MISBEHAVING = {
  wall: t("Heading for the nearest wall…", "正走向最近的墙…"),
  speed: t("Walking at three times the pace…", "正以三倍速度行走…"),
  teleport: t("Asking for a far-off cell…", "正请求移动到远处…"),
};

export function connectPlay(session) {
  connectButtons(session);
  const name = h("span");
  byId("find-me").append(h("i.disc.you"), name);

  session.on("change", () => {
    const { you, world, status } = session;
    const obstacle = world?.cannot_play ? t(world.cannot_play, world.cannot_play_zh) : "";
    const wasJoining = !byId("name").hidden && byId("join").contains(document.activeElement);
    setText(byId("cannot-play"), obstacle);
    byId("cannot-play").hidden = !obstacle;
    // Controls are disabled rather than hidden, so that none takes another's place.
    byId("play-controls").disabled = status !== "live";
    disable("#stop-bots, [data-bots]", obstacle);
    disable("#name, #enter", obstacle || you);
    disable("#leave, #say > *, [data-misbehave]", !you);
    byId("name").hidden = Boolean(you);
    byId("find-me").hidden = !you;
    if (you && wasJoining) byId("map").focus({ focusVisible: false });
    setText(name, you?.name ?? "");
    setText(byId("play-hint"), hint(you));
  });

  session.on("frame", () => {
    const isOwnBump = (entry) => entry.reason === "blocked" && entry.player_id === session.you?.id;
    const bump = session.frame.feed.find(isOwnBump);
    if (!bump) return;
    const what = t(
      `Your ${bump.verb} to ${at(bump.target)} was rolled back.`,
      `你${word(bump.verb)}向 ${at(bump.target)} 时被拉回。`,
    );
    session.notify(
      t(
        `${what} ${ROLLBACKS.blocked} That is no offence.`,
        `${what}${ROLLBACKS.blocked}这不算违规。`,
      ),
    );
  });
}

function connectButtons(session) {
  const chase = new Chase(session);
  onSubmit("join", () => session.send({ join: byId("name").value }));
  byId("leave").onclick = () => session.send({ leave: true });
  byId("find-me").onclick = reporting(() => session.watch(session.you));
  byId("chase").onclick = reporting(() => chase.start());
  byId("stop-bots").onclick = reporting(async () => {
    const { stopped } = await api("DELETE", "bots");
    toast(t(`Stopped ${count(stopped, "bot")}.`, `已停止 ${stopped} 个机器人。`));
  });
  byId("remove-monsters").onclick = reporting(async () => {
    const { removed } = await api("DELETE", "monsters");
    toast(
      t(
        `Removed ${count(removed, "monster")} that the console had spawned.`,
        `已清除控制台刷出的 ${removed} 只怪物。`,
      ),
    );
  });
  for (const button of document.querySelectorAll("[data-bots]")) {
    button.onclick = reporting(() => startBots(session, button.dataset.bots));
  }
  for (const button of document.querySelectorAll("[data-misbehave]")) {
    button.onclick = reporting(() => {
      session.send({ misbehave: button.dataset.misbehave });
      return session.watch(session.you);
    });
  }
}

function disable(selector, isDisabled) {
  for (const control of document.querySelectorAll(selector)) control.disabled = Boolean(isDisabled);
}

function hint(you) {
  if (!you) return t("A real client, through the real gate.", "真实的客户端，经由真实的网关。");
  if (you.goal)
    return t(
      `Walking to ${at([you.goal.x, you.goal.y])} on ${you.goal.map}…`,
      `正走向 ${you.goal.map} ${at([you.goal.x, you.goal.y])}…`,
    );
  const gesture = matchMedia("(pointer: coarse)").matches
    ? t("Double-tap", "双击")
    : t("Double-click", "双击");
  return MISBEHAVING[you.misbehaviour] ?? t(`${gesture} the map to walk.`, "双击地图即可行走。");
}

async function startBots(session, kind) {
  const isCrowd = kind === "honest";
  // A cheat may be kicked before the answer tells us who it is.
  const kicks = [];
  const noteKicks = () => kicks.push(...session.frame.feed.filter(({ type }) => type === "kick"));
  session.on("frame", noteKicks);
  const request = api("POST", "bots", { kind, count: isCrowd ? CROWD : 1 });
  const { first } = await request.finally(() => session.removeEventListener("frame", noteKicks));
  if (!first) return;
  const kick = kicks.find(({ player_id }) => player_id === first.id);
  if (!isCrowd) await (kick ? session.explain(kick.id) : session.watch(first));
  else if (!session.you) await session.showMap(first.map, first.cell);
}

// What everyone says, what the server tells your player, and the line that you type.

import { byId, h, onSubmit, showBriefly } from "./dom.js";
import { t } from "./language.js";

const MAX_LINES = 200;
const MAX_OVERHEARD = 2;

export function connectChat(session) {
  const [log, words] = [byId("chat"), byId("words")];
  // It outlasts a reload, since the server sends whispers only once.
  const kept = JSON.parse(sessionStorage.chat ?? '{"lines": []}');

  const add = (line) => {
    const isAtEnd = log.scrollHeight - log.scrollTop - log.clientHeight < 8;
    kept.lines = [...kept.lines, line].slice(-MAX_LINES);
    sessionStorage.chat = JSON.stringify(kept);
    log.append(render("li", line));
    if (log.children.length > MAX_LINES) log.firstChild.remove();
    if (isAtEnd) log.scrollTop = log.scrollHeight;
  };
  const scrollToEnd = () => (log.scrollTop = log.scrollHeight);
  log.append(...kept.lines.map((line) => render("li", line)));
  scrollToEnd();
  byId("left").addEventListener("show", scrollToEnd);

  // Two lines must never run together, or a whisper would be said aloud. So the box is emptied at
  // once, and a refused line comes back selected, for the next key to replace.
  onSubmit("say", () => {
    if (words.value) session.send({ say: words.value });
    words.value = "";
  });
  const giveBack = (text) => {
    if (words.value) return add({ notice: t(`Not sent: ${text}`, `未发出：${text}`) });
    words.value = text;
    words.setSelectionRange(0, text.length);
  };

  session.on("connect", () => {
    const { run } = session.world;
    if (kept.run !== run) Object.assign(kept, { run, serial: 0 });
  });
  session.on("notice", ({ detail }) => add({ notice: detail }));
  session.on("frame", () => {
    const { frame, you } = session;
    frame.refused_lines.forEach(giveBack);
    for (const entry of frame.feed) {
      if (entry.type !== "chat" || entry.serial <= kept.serial) continue;
      const line = { ...entry, isOwn: entry.player_id === you?.id };
      kept.serial = entry.serial;
      add(line);
      if (!isInView(log)) showBriefly(byId("overheard"), render("p", line), MAX_OVERHEARD);
    }
  });
}

function render(tag, { notice, player, text, to, is_shout, isOwn }) {
  if (notice) return h(`${tag}.notice`, notice);
  const speaker = h(`b.${isOwn ? "you" : "player"}`, player);
  if (!to) return h(tag, speaker, is_shout ? t(" shouts: ", " 喊话：") : t(": ", "："), text);
  return h(`${tag}.whisper`, speaker, t(` whispers to ${to}: `, ` 对 ${to} 私聊：`), text);
}

function isInView(log) {
  const [box, panel] = [log, byId("left")].map((element) => element.getBoundingClientRect());
  return box.height > 0 && box.bottom > panel.top + box.height / 2;
}

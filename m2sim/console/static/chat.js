// What everyone says, what the server tells your player, and the line that you type.

import { byId, h, onSubmit, showBriefly } from "./dom.js";
import { t } from "./language.js";

const MAX_LINES = 200;
const MAX_OVERHEARD = 2;

export function connectChat(session) {
  const [log, words] = [byId("chat"), byId("words")];
  let pending = null; // the line that was sent, and how many had been said before it

  const add = (line) => {
    const isAtEnd = log.scrollHeight - log.scrollTop - log.clientHeight < 8;
    log.append(line);
    if (log.children.length > MAX_LINES) log.firstChild.remove();
    if (isAtEnd) log.scrollTop = log.scrollHeight;
  };
  byId("left").addEventListener("show", () => (log.scrollTop = log.scrollHeight));

  onSubmit("say", () => {
    if (pending?.text === words.value) return;
    pending = { text: words.value, said: session.you.said };
    session.send({ say: words.value });
  });
  session.on("connect", () => log.replaceChildren()); // the server sends its latest lines again
  session.on("refusal", () => (pending = null));
  session.on("notice", ({ detail }) => add(h("li.notice", detail)));

  session.on("frame", () => {
    const { frame, you } = session;
    // The line stays in its box until the client has taken it, so that a refused one can be mended.
    if (pending && you?.said !== pending.said) {
      if (you && words.value === pending.text) words.value = "";
      pending = null;
    }
    for (const { player, player_id, text, is_shout } of frame.feed.filter(isChat)) {
      const speaker = `b.${player_id === you?.id ? "you" : "player"}`;
      const line = (tag) =>
        h(tag, h(speaker, player), is_shout ? t(" shouts: ", " 喊话：") : t(": ", "："), text);
      add(line("li"));
      if (!isInView(log)) showBriefly(byId("overheard"), line("p"), MAX_OVERHEARD);
    }
  });
}

const isChat = (entry) => entry.type === "chat";

function isInView(log) {
  const [box, panel] = [log, byId("left")].map((element) => element.getBoundingClientRect());
  return box.height > 0 && box.bottom > panel.top + box.height / 2;
}

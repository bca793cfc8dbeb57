// Questions that wait for an answer: a confirmation, or one item of a long list.

import { byId, h, setText } from "./dom.js";
import { t } from "./language.js";
import { count } from "./words.js";

const MAX_SHOWN = 500;
const REFRESH_MS = 250;

export function connectDialogs() {
  for (const button of document.querySelectorAll("[data-closes]")) {
    button.onclick = () => button.closest("dialog").close();
  }
}

/** Resolves to what `prepare`'s function is called with, or to null if the dialog is closed. */
function ask(dialog, prepare) {
  return new Promise((resolve) => {
    dialog.onclose = () => dialog.open || resolve(null);
    prepare((answer) => {
      resolve(answer);
      dialog.close();
    });
    dialog.showModal();
  });
}

/** `text` may also be an array of elements. */
export function confirm(title, text, verb) {
  setText(byId("confirm-title"), title);
  byId("confirm-text").replaceChildren(...[text].flat());
  setText(byId("confirm-yes"), verb);
  return ask(byId("confirm"), (answer) => (byId("confirm-yes").onclick = () => answer(true)));
}

/**
 * Each item has an `id` and a `label`. Notes are kept current, but the order stays as given.
 * Enter takes the first match, which is the item with that very id if there is one.
 */
export async function choose(title, items, noteOf) {
  const dialog = byId("chooser");
  const [form, search, list] = ["form", "input", "ol"].map((tag) => dialog.querySelector(tag));
  let rows = [];
  const updateNotes = () => rows.forEach(({ item, note }) => setText(note, noteOf(item)));
  const timer = setInterval(updateNotes, REFRESH_MS);
  setText(byId("chooser-title"), title);
  search.value = "";

  const chosen = await ask(dialog, (answer) => {
    search.oninput = () => {
      const found = matching(items, search.value);
      rows = found.slice(0, MAX_SHOWN).map((item) => ({ item, note: h("small") }));
      const buttons = rows.map(({ item, note }) =>
        h("li", h("button", { onclick: () => answer(item) }, h("span", item.label), note)),
      );
      const summary = t(
        `${count(found.length - rows.length, "more item")}: search for them.`,
        `还有 ${found.length - rows.length} 项，请搜索。`,
      );
      list.replaceChildren(...buttons);
      if (found.length > rows.length) list.append(h("li.hint", summary));
      if (!found.length) list.append(h("li.empty", t("Nothing matches.", "没有匹配的结果。")));
      updateNotes();
    };
    form.onsubmit = (event) => {
      event.preventDefault();
      if (rows.length) answer(rows[0].item);
    };
    search.oninput();
  });
  clearInterval(timer);
  return chosen;
}

function matching(items, text) {
  const fold = (words) => words.normalize("NFKC").toLowerCase().trim();
  const wanted = fold(text);
  const isExact = (item) => fold(item.id) === wanted;
  return items
    .filter((item) => fold(item.label).includes(wanted))
    .sort((a, b) => isExact(b) - isExact(a));
}

// Builds the page from nodes and never from markup, so that what players type stays text.

const TOAST_MS = 6000;
const MAX_TOASTS = 3;

export const byId = (id) => document.getElementById(id);

/** h("p.hint", { title: "..." }, "text", child). The properties are optional. */
export function h(selector, ...contents) {
  const [tag, ...classes] = selector.split(".");
  const element = document.createElement(tag);
  element.classList.add(...classes);
  if (contents[0]?.constructor === Object) Object.assign(element, contents.shift());
  element.append(...contents.flat().filter(Boolean));
  return element;
}

/** Leaves equal text alone, so that a selection or a screen reader is not disturbed. */
export function setText(element, text) {
  if (element.textContent !== text) element.textContent = text;
}

export function toast(text) {
  const toasts = byId("toasts");
  const note = h("p", text);
  toasts.append(note);
  if (toasts.children.length > MAX_TOASTS) toasts.firstChild.remove();
  setTimeout(() => note.remove(), TOAST_MS);
}

/** An event handler that shows its failure to the user. */
export function reporting(action) {
  return async (event) => {
    try {
      await action(event);
    } catch (error) {
      toast(error.message);
    }
  };
}

/** Only a narrow window has tabs. */
export function showTab(name) {
  document.body.dataset.tab = name;
  for (const tab of document.querySelectorAll("nav button")) {
    tab.ariaPressed = tab.dataset.tab === name;
  }
}

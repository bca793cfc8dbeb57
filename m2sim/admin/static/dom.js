// Builds the page from nodes and never from markup, so that what players type stays text.

const TOAST_MS = 3000;
const TOAST_MS_PER_CHARACTER = 40;
const MAX_TOASTS = 2;
const TYPING_MS = 120;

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
  showBriefly(byId("toasts"), h("p", text), MAX_TOASTS);
}

/** It stays longer the more there is to read. */
export function showBriefly(parent, note, most) {
  parent.append(note);
  if (parent.children.length > most) parent.firstChild.remove();
  setTimeout(() => note.remove(), TOAST_MS + TOAST_MS_PER_CHARACTER * note.textContent.length);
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

/** The form is not sent again while its action is under way. */
export function onSubmit(formId, action) {
  let isBusy = false;
  byId(formId).onsubmit = async (event) => {
    event.preventDefault();
    if (isBusy) return;
    isBusy = true;
    await reporting(action)();
    isBusy = false;
  };
}

export function afterTyping(input, action) {
  let timer;
  input.addEventListener("input", () => {
    clearTimeout(timer);
    timer = setTimeout(action, TYPING_MS);
  });
}

/**
 * Replaces only the children that differ, so that a button survives from press to release.
 * Equal buttons may act on different things: `key` says on what.
 */
export function patch(parent, children, key = "") {
  const fresh = children.filter(Boolean);
  if (parent.dataset.key !== key || parent.children.length !== fresh.length) {
    parent.dataset.key = key;
    return parent.replaceChildren(...fresh);
  }
  fresh.forEach((child, i) => {
    const old = parent.children[i];
    if (old.isEqualNode(child)) return;
    const focused = [...old.children].indexOf(document.activeElement);
    old.replaceWith(child);
    child.children[focused]?.focus();
  });
}

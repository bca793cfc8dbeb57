// A press does only what the user saw under the pointer, and does it once.

const DOUBLE_PRESS_MS = 500;
const DOUBLE_PRESS_PIXELS = 20;
const TOUCH_HOLD_MS = 3000;

/** The second half of a double-click on a button is dropped, whatever has come to lie under it. */
export function ignoreDoublePresses() {
  let last = null;
  let isSecond = false;
  const drop = (event) => {
    event.preventDefault();
    event.stopPropagation();
  };
  const listen = (type, listener) => addEventListener(type, listener, { capture: true });

  listen("pointerdown", (event) => {
    isSecond =
      last !== null &&
      event.timeStamp - last.timeStamp < DOUBLE_PRESS_MS &&
      Math.hypot(event.x - last.x, event.y - last.y) < DOUBLE_PRESS_PIXELS;
    if (isSecond) drop(event);
  });
  listen("click", (event) => {
    if (!event.detail) return; // from the keyboard
    const isButton = event.target.closest("button:not([data-repeats], [data-tab])");
    // The system may allow a slower double-click than we do.
    if (isSecond || (isButton && event.detail > 1)) drop(event);
    else last = isButton ? event : null;
  });
  listen("keydown", (event) => event.key === "Enter" && event.repeat && drop(event));
}

/** Returns a function that says whether a list must stand still, as someone is aiming at it. */
export function watchAim(list) {
  let isHovered = false;
  let touchedMs = -Infinity;
  list.addEventListener("pointermove", (event) => (isHovered = event.pointerType === "mouse"));
  list.addEventListener("pointerleave", () => (isHovered = false));
  list.addEventListener("pointerdown", (event) => {
    if (event.pointerType !== "mouse") touchedMs = event.timeStamp;
  });
  return () => isHovered || performance.now() - touchedMs < TOUCH_HOLD_MS;
}

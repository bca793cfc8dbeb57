// Turns mouse, pen and touch into the same few gestures. Places are pixels of the element.

const SLOP_PIXELS = 6; // a press that moves less is still a tap
export const DOUBLE_TAP_MS = 400;
const DOUBLE_TAP_PIXELS = 20;

const distance = (a, b) => Math.hypot(a[0] - b[0], a[1] - b[1]);

export function watchGestures(element, { pan, zoom, tap, doubleTap, hover }) {
  const pointers = new Map();
  let isDragging = false;
  let lastTap = null;
  const pixelOf = (event) => [event.offsetX, event.offsetY];

  element.addEventListener("pointerdown", (event) => {
    if (event.button) return;
    element.setPointerCapture(event.pointerId);
    pointers.set(event.pointerId, pixelOf(event));
    isDragging = pointers.size > 1;
  });

  element.addEventListener("pointermove", (event) => {
    const [before, now] = [pointers.get(event.pointerId), pixelOf(event)];
    if (!before) return hover(now);
    if (!isDragging && distance(before, now) < SLOP_PIXELS) return;
    isDragging = true;
    element.classList.add("dragging");
    pointers.set(event.pointerId, now);
    pan(now.map((value, axis) => (value - before[axis]) / pointers.size));
    const other = [...pointers.values()].find((pixel) => pixel !== now);
    if (other && distance(before, other)) {
      const middle = now.map((value, axis) => (value + other[axis]) / 2);
      zoom(distance(now, other) / distance(before, other), middle);
    }
  });

  function release(event) {
    if (!pointers.delete(event.pointerId)) return;
    element.classList.remove("dragging");
    if (isDragging || event.type === "pointercancel") return;
    const [pixel, ms] = [pixelOf(event), event.timeStamp];
    const isSecond =
      lastTap &&
      ms - lastTap.ms < DOUBLE_TAP_MS &&
      distance(pixel, lastTap.pixel) < DOUBLE_TAP_PIXELS;
    lastTap = isSecond ? null : { pixel, ms };
    if (isSecond) doubleTap(pixel);
    else tap(pixel);
  }

  element.addEventListener("pointerup", release);
  element.addEventListener("pointercancel", release);
  element.addEventListener("pointerleave", () => hover(null));
  element.addEventListener(
    "wheel",
    (event) => {
      event.preventDefault();
      const pixels = event.deltaY * (event.deltaMode ? 30 : 1);
      zoom(Math.exp(-pixels * (event.ctrlKey ? 0.01 : 0.0015)), pixelOf(event)); // Ctrl: a pinch
    },
    { passive: false },
  );
}

// The style sheet's colours, for the canvas.

const style = getComputedStyle(document.documentElement);
const colours = new Map();

export function colour(name) {
  if (!colours.has(name)) colours.set(name, style.getPropertyValue(`--${name}`).trim());
  return colours.get(name);
}

export const FONT = `11px ${style.fontFamily}`;

// A small plot in SVG. Its colours are the style sheet's.

const [WIDTH, HEIGHT] = [400, 190];
const PLOT = { left: 42, right: WIDTH - 18, top: 8, bottom: HEIGHT - 22 };

function svg(selector, attributes, ...children) {
  const [tag, ...classes] = selector.split(".");
  const element = document.createElementNS("http://www.w3.org/2000/svg", tag);
  element.classList.add(...classes);
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
  element.append(...children);
  return element;
}

/** Round values from `low` to `high`, about five of them. */
export function ticks(low, high) {
  const power = 10 ** Math.floor(Math.log10((high - low) / 5));
  const step = power * [1, 2, 5, 10].find((times) => (high - low) / (times * power) <= 6);
  const first = Math.ceil(low / step);
  return Array.from({ length: Math.floor(high / step) - first + 1 }, (_, i) => (first + i) * step);
}

/** Its methods take the plot's own units, and draw in the order in which they are called. */
export class Chart {
  constructor(description, [left, right], [bottom, top]) {
    const scale = (from, to, start, end) => (value) =>
      (start + ((value - from) / (to - from)) * (end - start)).toFixed(1);
    this.x = scale(left, right, PLOT.left, PLOT.right);
    this.y = scale(bottom, top, PLOT.bottom, PLOT.top);
    const viewBox = `0 0 ${WIDTH} ${HEIGHT}`;
    this.element = svg("svg.chart", { viewBox, role: "img", "aria-label": description });
  }

  #add(...parts) {
    this.element.append(svg(...parts));
  }

  box(style, [left, right], [bottom, top]) {
    const [x, y] = [this.x(left), this.y(top)];
    this.#add(`rect.${style}`, { x, y, width: this.x(right) - x, height: this.y(bottom) - y });
  }

  line(style, points) {
    this.#add(`polyline.${style}`, { points: points.map(([x, y]) => [this.x(x), this.y(y)]) });
  }

  dot(style, [x, y], r) {
    this.#add(`circle.${style}`, { cx: this.x(x), cy: this.y(y), r });
  }

  /** The text hangs from the point, to its right. */
  note(style, [x, y], text) {
    this.#add(`text.${style}`, { x: this.x(x), y: this.y(y), dx: 6, dy: 14 }, text);
  }

  axisX(values, label) {
    for (const value of values) {
      this.#add("text", { x: this.x(value), y: HEIGHT - 6, "text-anchor": "middle" }, label(value));
    }
  }

  axisY(values, label) {
    for (const value of values) {
      const place = { x: PLOT.left - 5, y: this.y(value), dy: 4, "text-anchor": "end" };
      this.#add("text", place, label(value));
    }
  }
}

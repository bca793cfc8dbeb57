// Shapes on the canvas, placed in cells and tinted from the palette.

import { colour, FONT } from "./palette.js";

const MAX_LABELS = 80;

export class Brush {
  #labels = [];

  constructor(context, camera) {
    Object.assign(this, { context, camera });
  }

  /** Pixels for something that is `cells` wide, but never fewer than `least`. */
  pixels(cells, least) {
    return Math.max(cells * this.camera.scale, least);
  }

  sees([x, y], margin = this.camera.scale) {
    const [width, height] = this.camera.size;
    return x > -margin && y > -margin && x < width + margin && y < height + margin;
  }

  /** `trace` adds to the path. */
  fill(tint, trace, alpha = 1) {
    this.#begin(trace, { fillStyle: colour(tint), globalAlpha: alpha }).fill();
  }

  stroke(tint, trace, { width = 1.5, dash = [], alpha = 1 } = {}) {
    this.context.setLineDash(dash);
    this.#begin(trace, {
      strokeStyle: colour(tint),
      lineWidth: width,
      globalAlpha: alpha,
    }).stroke();
  }

  /** Far cheaper than a path, for when thousands are in view. */
  speck(tint, [x, y], side) {
    this.context.fillStyle = colour(tint);
    this.context.globalAlpha = 1;
    this.context.fillRect(x - side / 2, y - side / 2, side, side);
  }

  #begin(trace, style) {
    Object.assign(this.context, style).beginPath();
    trace(this.context);
    return this.context;
  }

  // These make traces.

  squares(points, side) {
    return (path) => {
      for (const point of points) {
        const [x, y] = this.camera.toPixel(point);
        if (this.sees([x, y], side)) path.rect(x - side / 2, y - side / 2, side, side);
      }
    };
  }

  line(points) {
    return (path) => points.forEach((point) => path.lineTo(...this.camera.toPixel(point)));
  }

  circle(point, radius) {
    return (path) => path.arc(...this.camera.toPixel(point), radius, 0, 2 * Math.PI);
  }

  cross(point, reach) {
    const [x, y] = this.camera.toPixel(point);
    return (path) => {
      for (const slope of [1, -1]) {
        path.moveTo(x - reach, y - slope * reach);
        path.lineTo(x + reach, y + slope * reach);
      }
    };
  }

  /** Asks for text on a dark plate, `rise` pixels above the point. */
  label(text, point, tint, { rise = 0, alpha = 1 } = {}) {
    const [x, y] = this.camera.toPixel(point);
    if (this.sees([x, y], 0)) this.#labels.push({ text, x, y: y - rise, tint, alpha });
  }

  /** Draws the labels on top of everything. Where there is no room for all, the later ones win. */
  drawLabels() {
    const { context, camera } = this;
    const plates = [];
    Object.assign(context, { font: FONT, textAlign: "left", textBaseline: "middle" });
    for (const { text, x, y, tint, alpha } of this.#labels.splice(0).slice(-MAX_LABELS).reverse()) {
      const width = context.measureText(text).width + 8;
      const left = Math.min(Math.max(x - width / 2, 0), camera.size[0] - width);
      const plate = [left, y - 8, width, 16];
      if (plates.some((other) => overlap(plate, other))) continue;
      plates.push(plate);
      this.fill("void", (path) => path.roundRect(...plate, 4), 0.75 * alpha);
      Object.assign(context, { fillStyle: colour(tint), globalAlpha: alpha });
      context.fillText(text, left + 4, y + 0.5);
    }
  }
}

function overlap([x, y, width, height], [u, v, across, down]) {
  return x < u + across && u < x + width && y < v + down && v < y + height;
}

// Shapes on the canvas, placed in cells and tinted from the palette.

import { colour, FONT } from "./palette.js";

export class Brush {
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
    this.#begin(trace, { strokeStyle: colour(tint), lineWidth: width, globalAlpha: alpha }).stroke();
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

  /** Text on a dark plate, `rise` pixels above the point. With `taken`, only where there is room. */
  label(text, point, tint, { rise = 0, alpha = 1, taken } = {}) {
    const { context } = this;
    const [wantedX, y] = this.camera.toPixel(point);
    if (!this.sees([wantedX, y], 0)) return;
    if (context.font !== FONT) context.font = FONT;
    const width = context.measureText(text).width + 8;
    const x = Math.min(Math.max(wantedX, width / 2), this.camera.size[0] - width / 2);
    const plate = [x - width / 2, y - rise - 8, width, 16];
    if (taken?.some((other) => overlap(plate, other))) return;
    taken?.push(plate);
    this.fill("void", (path) => path.roundRect(...plate, 4), 0.75 * alpha);
    Object.assign(context, { fillStyle: colour(tint), globalAlpha: alpha });
    context.fillText(text, x, y - rise + 0.5);
  }
}

function overlap([x, y, width, height], [u, v, across, down]) {
  return x < u + across && u < x + width && y < v + down && v < y + height;
}

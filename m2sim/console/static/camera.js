// Which part of the map the canvas shows. A point is in cells, and a cell's middle is whole.

const MAX_SCALE = 56;
const CLOSE_SCALE = 20;
const CLOSE_CELLS = 26; // a chase's window must fit, even on a phone
const FREE_PART = 0.2; // of the view, on each side of its middle, where a followed actor may roam
const EASE_MS = 180;

const clamp = (value, low, high) => Math.min(Math.max(value, low), high);

export class Camera {
  centre = [0, 0];
  scale = 1; // pixels for a cell
  size = [1, 1];
  #mapSize = [1, 1];
  #isFitted = false;

  toPixel([x, y]) {
    const { centre, scale, size } = this;
    return [(x - centre[0]) * scale + size[0] / 2, (y - centre[1]) * scale + size[1] / 2];
  }

  toPoint(pixel) {
    return pixel.map(
      (value, axis) => (value - this.size[axis] / 2) / this.scale + this.centre[axis],
    );
  }

  resize(size) {
    this.size = size;
    if (this.#isFitted) this.fit();
  }

  setMap({ width, height }) {
    this.#mapSize = [width, height];
    if (this.#isFitted) this.fit();
  }

  fit() {
    this.scale = this.#fittingScale();
    this.centre = this.#mapSize.map((side) => (side - 1) / 2);
    this.#isFitted = true;
  }

  closeIn(point) {
    const close = Math.min(CLOSE_SCALE, Math.min(...this.size) / CLOSE_CELLS);
    if (this.#isFitted && this.scale >= close) return; // a small map is close enough as a whole
    this.scale = Math.max(this.scale, close);
    this.#moveTo(point);
  }

  /** Shows all of these cells, and a margin of so many more. */
  frame(cells, margin) {
    const spans = [0, 1].map((axis) =>
      [Math.min, Math.max].map((end) =>
        cells.reduce((it, cell) => end(it, cell[axis]), cells[0][axis]),
      ),
    );
    const scales = spans.map(
      ([low, high], axis) => this.size[axis] / (high - low + 1 + 2 * margin),
    );
    this.scale = Math.min(...scales, MAX_SCALE);
    this.#moveTo(spans.map(([low, high]) => (low + high) / 2));
  }

  pan(pixels) {
    this.#moveTo(this.centre.map((value, axis) => value - pixels[axis] / this.scale));
  }

  /** What is under the pixel stays there. */
  zoom(factor, pixel = this.toPixel(this.centre)) {
    const point = this.toPoint(pixel);
    this.scale = clamp(this.scale * factor, this.#fittingScale() / 2, MAX_SCALE);
    const drifted = this.toPixel(point);
    this.pan(pixel.map((value, axis) => value - drifted[axis]));
  }

  /** Drifts just enough to keep the point near the middle. */
  follow(point, elapsedMs = Infinity) {
    if (this.#isFitted) return;
    const ease = 1 - Math.exp(-elapsedMs / EASE_MS);
    this.#moveTo(
      this.centre.map((value, axis) => {
        const free = (FREE_PART * this.size[axis]) / this.scale;
        return value + (clamp(value, point[axis] - free, point[axis] + free) - value) * ease;
      }),
    );
  }

  #moveTo(point) {
    this.centre = point.map((value, axis) => clamp(value, 0, this.#mapSize[axis] - 1));
    this.#isFitted = false;
  }

  #fittingScale() {
    const scales = this.size.map((pixels, axis) => (0.96 * pixels) / this.#mapSize[axis]);
    return clamp(Math.min(...scales), 0.05, MAX_SCALE);
  }
}

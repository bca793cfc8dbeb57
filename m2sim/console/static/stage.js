// Keeps the canvas the size of its box, and redraws it for as long as anything moves.

import { Brush } from "./brush.js";
import { drawMarks, drawPlans, FLASH_MS } from "./draw-reasons.js";
import { drawActors, drawTerrain } from "./draw-world.js";
import { colour } from "./palette.js";

const MAX_FLASHES = 20;

export class Stage {
  #canvas;
  #session;
  #brush;
  #flashes = [];
  #movingUntilMs = 0;
  #drawnMs = 0;
  #drawnView = "";
  #isStale = true;

  constructor(canvas, session) {
    this.#canvas = canvas;
    this.#session = session;
    this.#brush = new Brush(canvas.getContext("2d", { alpha: false }), session.camera);
    new ResizeObserver(() => this.#resize()).observe(canvas);
    session.on("frame", () => this.#notice(session.frame));
    session.on("change", () => (this.#isStale = true));
    const animate = (nowMs) => {
      requestAnimationFrame(animate);
      this.#animate(nowMs);
    };
    requestAnimationFrame(animate);
  }

  draw(nowMs) {
    const [brush, session] = [this.#brush, this.#session];
    const { context, camera } = brush;
    const density = this.#canvas.width / camera.size[0];
    context.setTransform(density, 0, 0, density, 0, 0);
    Object.assign(context, { lineCap: "round", lineJoin: "round", globalAlpha: 1 });
    context.fillStyle = colour("void");
    context.fillRect(0, 0, ...camera.size);
    if (!session.terrain) return;
    drawTerrain(brush, session.terrain);
    drawPlans(brush, session, nowMs);
    drawActors(brush, session, nowMs);
    drawMarks(brush, session, this.#flashes, nowMs);
    brush.drawLabels();
  }

  #animate(nowMs) {
    const { camera, actors, followedId } = this.#session;
    const followed = actors.get(followedId);
    if (followed) camera.follow(followed.pointAt(nowMs), nowMs - this.#drawnMs);
    this.#drawnMs = nowMs;
    this.#flashes = this.#flashes.filter((flash) => nowMs - flash.seenMs < FLASH_MS);
    const view = [...camera.centre, camera.scale].map((value) => value.toFixed(3)).join();
    const isMoving =
      nowMs < this.#movingUntilMs || this.#flashes.length || view !== this.#drawnView;
    if (isMoving || this.#isStale) this.draw(nowMs);
    [this.#drawnView, this.#isStale] = [view, false];
  }

  #notice({ actors, feed, now_ms }) {
    const seenMs = performance.now();
    if (actors !== undefined) this.#movingUntilMs = seenMs + this.#session.world.step_ms;
    const fresh = feed.filter((entry) => entry.reason && now_ms - entry.at_ms < FLASH_MS);
    this.#flashes = [...this.#flashes, ...fresh.map((entry) => ({ ...entry, seenMs }))].slice(
      -MAX_FLASHES,
    );
  }

  #resize() {
    const canvas = this.#canvas;
    const size = [canvas.clientWidth || 1, canvas.clientHeight || 1];
    [canvas.width, canvas.height] = size.map((pixels) => Math.round(pixels * devicePixelRatio));
    this.#session.camera.resize(size);
    this.draw(performance.now());
  }
}

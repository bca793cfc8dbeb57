// One of the two searches that can stand side by side: its choices, its canvas and its outcome.

import { Brush } from "./brush.js";
import { h, setText } from "./dom.js";
import { t } from "./language.js";
import { decodeBase64 } from "./link.js";
import { drawSearch } from "./search-draw.js";
import { loadTrace } from "./search-trace.js";
import { outcome, progress } from "./search-words.js";

const KINDS = {
  octile: t("A*, octile", "A*，对角距离"),
  manhattan: t("A*, Manhattan", "A*，曼哈顿距离"),
  euclidean: t("A*, Euclidean", "A*，直线距离"),
  dijkstra: t("Dijkstra: no estimate", "不用估值（Dijkstra）"),
  bfs: t("Breadth-first", "广度优先"),
  layered: t("Layered", "分层寻路"),
};
const ESTIMATES = ["octile", "manhattan", "euclidean"];

function select(name, ariaLabel, options) {
  const items = options.map(([value, text]) => h("option", { value }, text));
  return h("select", { name, ariaLabel }, items);
}

export class SearchPane {
  trace = null;
  canvas = h("canvas", { role: "img", ariaLabel: t("The search on the map", "地图上的寻路过程") });
  #kind = select("kind", t("Search and estimate", "算法和估值"), Object.entries(KINDS));
  #directions = select("directions", t("Directions", "方向"), [
    [8, t("8 directions", "8 个方向")],
    [4, t("4 directions", "4 个方向")],
  ]);
  #corners = select("corners", t("Corner rule", "墙角规则"), [
    ["keep", t("No cut corners", "不可斜穿墙角")],
    ["cut", t("Cut corners", "斜穿墙角")],
  ]);
  #monstersOption = h("option", { value: "monster" });
  #texts = [h("b"), h("span"), h("p.progress")];
  #brush;
  #changes;
  #latest = null; // the request whose answer is wanted

  constructor(camera, kind, onChoice) {
    const [found, verdict, steps] = this.#texts;
    const choices = h(
      "div.row",
      { onchange: onChoice },
      this.#kind,
      this.#directions,
      this.#corners,
    );
    const result = h("p.outcome", { role: "status" }, found, " ", verdict);
    this.element = h("div.pane", choices, h("div.frame", this.canvas), steps, result);
    this.#brush = new Brush(this.canvas.getContext("2d"), camera);
    this.#kind.value = kind;
  }

  /** Starts afresh on a map, perhaps with a monster's search as one more kind. */
  enter(terrain, monster) {
    [this.trace, this.#latest] = [null, null];
    this.#corners.value = terrain.corner_cutting ? "cut" : "keep";
    this.forgetMonster();
    if (!monster) return;
    this.#monstersOption.text = t(`${monster.name}'s own search`, `${monster.name} 自己的寻路`);
    this.#kind.prepend(this.#monstersOption);
    [this.#kind.value, this.#directions.value] = ["monster", 8];
  }

  forgetMonster() {
    this.#monstersOption.remove();
  }

  /** `ground` has the fields that both panes share. Resolves to false if it failed or is stale. */
  async search(terrain, ground, monster) {
    const kind = this.#kind.value;
    if (kind === "layered" || kind === "monster") this.#directions.value = 8;
    this.#directions.disabled = kind === "layered" || kind === "monster";
    this.#corners.disabled = kind === "monster";
    const own = {
      ...(ESTIMATES.includes(kind) ? { estimate: kind } : { search: kind }),
      directions: Number(this.#directions.value),
      corner_cutting: this.#corners.value === "cut",
    };
    this.#tell(t("Searching…", "正在寻路…"), "");
    const request = (this.#latest =
      kind === "monster"
        ? loadTrace(terrain, `monsters/${monster.id}/search`)
        : loadTrace(terrain, "searches", { ...ground, ...own }));
    const trace = await request.catch((error) => error);
    if (request !== this.#latest) return false;
    this.trace = trace instanceof Error ? null : trace;
    if (!this.trace) this.#tell("", trace.message);
    else {
      this.#changes = terrain.differences(decodeBase64(trace.report.solid));
      this.#tell(...outcome(trace.report, trace, kind));
    }
    this.element.classList.toggle("dearer", !this.trace || Boolean(trace.report.cheaper));
    return Boolean(this.trace);
  }

  #tell(...texts) {
    texts.forEach((text, i) => setText(this.#texts[i], text));
  }

  draw(terrain, step, picked) {
    const { canvas, trace } = this;
    const { context, camera } = this.#brush;
    [canvas.width, canvas.height] = camera.size.map((side) => Math.round(side * devicePixelRatio));
    context.scale(devicePixelRatio, devicePixelRatio);
    Object.assign(context, { lineCap: "round", lineJoin: "round" });
    trace?.windTo(step);
    drawSearch(this.#brush, terrain, trace, this.#changes, picked);
    setText(this.#texts[2], trace ? progress(trace, picked) : "");
  }
}

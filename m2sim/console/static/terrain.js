// One map's ground, doors, portals and ramparts, and what there is at a cell.

import { t } from "./language.js";
import { decodeBase64 } from "./link.js";
import { colour } from "./palette.js";
import { at } from "./words.js";

const GROUNDS = ["floor", "wall", "slow"]; // by the server's codes
const WALL = GROUNDS.indexOf("wall");
const GROUND_NAMES = {
  floor: t("floor", "地面"),
  wall: t("wall", "墙"),
  slow: t("slow ground", "减速地形"),
};

function rampartName({ stance, is_gate }) {
  const state = t(`${stance} `, { open: "打开的", closed: "关闭的", broken: "被攻破的" }[stance]);
  return state + (is_gate ? t("castle gate", "城门") : t("castle wall", "城墙"));
}

export class Terrain {
  openDoors = new Set();
  ramparts = [];
  #ground;

  constructor(description) {
    const { ground, ...facts } = description;
    Object.assign(this, facts);
    this.#ground = decodeBase64(ground);
    this.picture = this.#paint();
  }

  update({ doors, ramparts }) {
    if (doors) this.openDoors = new Set(doors.map(at));
    if (ramparts) this.ramparts = ramparts;
  }

  contains([x, y]) {
    return x >= 0 && y >= 0 && x < this.width && y < this.height;
  }

  groundAt([x, y]) {
    return this.contains([x, y]) ? GROUNDS[this.#ground[y * this.width + x]] : "wall";
  }

  /** The cells where `solid`, a bit for each cell, is not as the map's own walls are. */
  differences(solid) {
    const found = { blocked: [], freed: [] };
    this.#ground.forEach((code, i) => {
      const isSolid = Boolean((solid[i >> 3] >> (i & 7)) & 1);
      if (isSolid !== (code === WALL))
        found[isSolid ? "blocked" : "freed"].push([i % this.width, Math.floor(i / this.width)]);
    });
    return found;
  }

  isOpen(door) {
    return this.openDoors.has(at(door[0]));
  }

  /** The portals that this door shuts while it is closed. */
  portalsBeside(door) {
    const touches = ([x, y], [u, v]) => Math.abs(x - u) <= 1 && Math.abs(y - v) <= 1;
    return this.portals.filter((portal) => door.some((cell) => touches(cell, portal.cell)));
  }

  /** `door`, `rampart` and `portal` are set where there is one. */
  survey(cell) {
    const isHere = ([x, y]) => x === cell[0] && y === cell[1];
    const door = this.doors.find((cells) => cells.some(isHere));
    const rampart = this.ramparts.find(({ cells }) => cells.some(isHere));
    const portal = this.portals.find((portal) => isHere(portal.cell));
    const ground = this.groundAt(cell);
    let [name, tint] = [GROUND_NAMES[ground], ground];
    if (rampart) [name, tint] = [rampartName(rampart), "door"];
    else if (portal) [name, tint] = [t("portal", "传送点"), "portal"];
    else if (door)
      [name, tint] = [
        this.isOpen(door) ? t("open door", "开着的门") : t("closed door", "关着的门"),
        "door",
      ];
    return { name, tint, door, rampart, portal };
  }

  /** One pixel for each cell. Only walls that face open ground are lit, which outlines the rest. */
  #paint() {
    const { width, height } = this;
    const picture = new OffscreenCanvas(width, height);
    const image = new ImageData(width, height);
    const pixels = new DataView(image.data.buffer);
    const rgba = (name) => parseInt(`${colour(name).slice(1)}ff`, 16);
    const [inks, rock] = [GROUNDS.map(rgba), rgba("rock")];
    for (let y = 0, i = 0; y < height; y++) {
      for (let x = 0; x < width; x++, i++) {
        const code = this.#ground[i];
        pixels.setUint32(4 * i, code === WALL && this.#isBuried(x, y) ? rock : inks[code]);
      }
    }
    picture.getContext("2d").putImageData(image, 0, 0);
    return picture;
  }

  #isBuried(x, y) {
    for (let v = Math.max(y - 1, 0); v <= Math.min(y + 1, this.height - 1); v++) {
      for (let u = Math.max(x - 1, 0); u <= Math.min(x + 1, this.width - 1); u++) {
        if (this.#ground[v * this.width + u] !== WALL) return false;
      }
    }
    return true;
  }
}

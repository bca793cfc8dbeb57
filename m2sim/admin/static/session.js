// What the page knows of the server, and what its user has selected. A host's page may extend it.
// Panels listen for "connect", "change" (anything that they may show), "kick" (the history has
// grown) and "ban" (the bans were changed from this page).

import { confirm } from "./dialogs.js";
import { t } from "./language.js";
import { api } from "./server.js";
import { showTab } from "./tabs.js";

export const RETRY_MS = 1500;

export class Session extends EventTarget {
  status = "connecting"; // then "live", "lost", or "full" while too many pages are open
  server = null; // as `describeServer` gave it
  selection = {}; // { actorId, details, isGone } or { kick }, or nothing
  #wantedKick = null; // until something else is selected

  on(type, listener) {
    this.addEventListener(type, listener);
  }

  emit(type) {
    this.dispatchEvent(new Event(type));
  }

  change(fields) {
    Object.assign(this, fields);
    this.emit("change");
  }

  /** What stands beside a name in the list of players. */
  remarkOn(player) {
    return "";
  }

  select(selection, { reveal = true } = {}) {
    this.#wantedKick = null;
    this.change({ selection });
    if (reveal) this.revealSelection();
  }

  revealSelection() {
    if (Object.values(this.selection).some(Boolean)) showTab("inspect");
  }

  watch(player) {
    this.select({ actorId: player.id, details: player });
  }

  /** Resolves to the kick, unless something else was selected while it loaded. */
  async explain(kickId) {
    this.#wantedKick = kickId;
    const kick = await api("GET", `kicks/${kickId}`);
    if (this.#wantedKick !== kickId) return null;
    this.select({ kick });
    return kick;
  }

  /** For an action on something that is known by its id, which a restart may give to another. */
  async confirm(...question) {
    const { run } = this.server;
    if (!(await confirm(...question))) return false;
    if ((await api("GET", "status")).run === run) return true;
    throw new Error(
      t(
        "The server has restarted, so nothing was done. Try again.",
        "服务器已重启，本次操作没有执行，请重试。",
      ),
    );
  }

  describeServer() {
    return api("GET", "status");
  }

  async run() {
    for (;;) {
      await this.#poll().catch(() => this.change({ status: "lost" }));
      await new Promise((resolve) => setTimeout(resolve, RETRY_MS));
    }
  }

  async #poll() {
    const before = this.server;
    this.server = await this.describeServer();
    if (this.status !== "live" || this.server.run !== before.run) {
      this.change({ status: "live", selection: {} });
      this.emit("connect");
    }
    if (this.server.last_kick_id !== before?.last_kick_id) this.emit("kick");
    const { selection } = this;
    if (selection.actorId && !selection.isGone) await this.#keepUpWith(selection);
    this.emit("change");
  }

  async #keepUpWith(selection) {
    const details = await api("GET", `players/${selection.actorId}`).catch((error) => {
      if (error.cause !== 404) throw error;
    });
    const isSame = details?.name === selection.details.name; // ids are used again
    Object.assign(selection, isSame ? { details } : { isGone: true });
  }
}

// What the page knows of the server, and what its user has selected. A host's page may extend it.
// Panels listen for "connect", "change" (anything that they may show), "kick" (the history has
// grown) and "ban" (the bans were changed from this page).

import { api } from "./server.js";
import { showTab } from "./tabs.js";

export const RETRY_MS = 1500;

export class Session extends EventTarget {
  status = "connecting"; // then "live", "lost", or "full" while too many pages are open
  server = null; // as /api/status describes it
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

  /** A few words beside a name in the list of players. */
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

  async run() {
    for (;;) {
      await this.#poll().catch(() => this.change({ status: "lost" }));
      await new Promise((resolve) => setTimeout(resolve, RETRY_MS));
    }
  }

  async #poll() {
    const before = this.server;
    this.server = await api("GET", "status");
    if (this.status !== "live") {
      this.change({ status: "live", selection: {} });
      this.emit("connect");
    }
    if (this.server.last_kick_id !== before?.last_kick_id) this.emit("kick");
    const { selection } = this;
    if (!selection.actorId || selection.isGone) return;
    const details = await api("GET", `players/${selection.actorId}`).catch((error) => {
      if (error.cause !== 404) throw error;
    });
    const isSame = details?.name === selection.details.name; // ids are used again
    Object.assign(selection, isSame ? { details } : { isGone: true });
    this.emit("change");
  }
}

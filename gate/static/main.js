// Starts the guard's page: the parts that every host has, and those about its modes and its gates.

import { setText } from "./dom.js";
import { connectExemptions } from "./exemptions.js";
import { describeGuarded } from "./inspect-guarded.js";
import { t } from "./language.js";
import { aboutPace, connectNow } from "./now.js";
import { connectPace } from "./pace.js";
import { connectPage } from "./page.js";
import { api } from "./server.js";
import { Session } from "./session.js";
import { connectSettings } from "./settings.js";

class GuardSession extends Session {
  guard = null; // as /api/guard describes it
  #changes = 0;

  async describeServer() {
    const changes = this.#changes;
    const [status, guard] = await Promise.all([super.describeServer(), api("GET", "guard")]);
    if (changes === this.#changes) this.guard = guard; // or it may be from before the change
    return status;
  }

  takeChange(guard) {
    this.#changes++;
    this.change({ guard });
  }

  remarkOn(player) {
    return aboutPace(player, this.server);
  }
}

export const session = new GuardSession();

document.title = t("m2sim guard", "m2sim 防加速网关");
setText(document.querySelector("h1 span"), document.title);
setText(document.querySelector("[data-tab=players]"), t("Now", "实时"));
setText(document.querySelector("[data-tab=kicks]"), t("Offences", "违规记录"));

connectPage(session, describeGuarded);
connectNow(session);
connectPace(session);
connectExemptions(session);
connectSettings(session);
session.run();

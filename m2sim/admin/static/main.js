// Starts the page of a host that adds nothing to it.

import { connectPage } from "./page.js";
import { Session } from "./session.js";

export const session = new Session();

connectPage(session);
session.run();

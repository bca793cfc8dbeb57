// GMs and testers, whom the guard neither holds nor accuses.

import { confirm } from "./dialogs.js";
import { byId, h, onSubmit, reporting, toast } from "./dom.js";
import { t } from "./language.js";
import { entryRow, List } from "./list.js";
import { api } from "./server.js";
import { joined, keeping, operatorName, when } from "./words.js";

export function connectExemptions(session) {
  const list = new List(session, "exemptions", "exemptions", {
    row: (exemption) => row(exemption, () => end(exemption)),
    empty: t("Nobody is exempt.", "白名单是空的。"),
    footer: () => keeping(session.server, t("Exemptions", "白名单")),
  });

  async function end({ id, value }) {
    const question = t(`End the exemption of ${value}?`, `把 ${value} 移出白名单？`);
    const outcome = t(
      "They are judged like anyone else from now on.",
      "之后会和其他玩家一样接受检测。",
    );
    if (await session.confirm(question, outcome, t("End it", "移出")))
      await api("DELETE", `exemptions/${id}`);
    await list.load();
  }

  onSubmit("exempt", async () => {
    const [kind, value, reason] = ["kind", "value", "reason"].map(
      (id) => byId(`exempt-${id}`).value,
    );
    await exempt({ [kind]: value, reason });
    byId("exempt").reset();
    await list.load();
  });
}

export async function askToExempt(character) {
  const question = t(`Exempt ${character}?`, `把 ${character} 加入白名单？`);
  const outcome = t(
    "This character is then never held or accused, however fast it goes.",
    "之后无论多快，该角色都不会被限速或判为违规。",
  );
  if (await confirm(question, outcome, t("Exempt", "加入"))) await exempt({ character });
}

async function exempt(fields) {
  const { value } = await api("POST", "exemptions", fields);
  toast(t(`${value} is exempt.`, `${value} 已加入白名单。`));
}

function row({ id, kind, value, reason, by, date }, end) {
  const button = h("button", { value: id, onclick: reporting(end) }, t("End…", "移出…"));
  return entryRow(value, kind, joined(reason, when(date), operatorName(by)), button);
}

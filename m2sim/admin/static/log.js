// The log of what operators did. It is stored in English, so its usual forms are translated here.

import { h } from "./dom.js";
import { t } from "./language.js";
import { joined, operatorName, when, word } from "./words.js";

const FORMS = [
  [/^(?:-?\d+: )?(character|account|address) /, (_, kind) => `${word(kind)} `],
  [/ until (\S+) (\S+) UTC/, (_, day, time) => `，${when(`${day}T${time}Z`)} 解封`],
  [/ until restart/, () => "，重启后解封"],
  [/^player='([^']*)'/, (_, name) => name],
  [/^(\S+)=(.*), was (.*)$/, (_, key, now, before) => `${key}：${word(before)} → ${word(now)}`],
  [/^(\d+) denied, (\d+) GMs$/, (_, denied, gms) => `黑名单 ${denied} 条，GM ${gms} 名`],
];

export function actionRow({ date, by, action, detail }) {
  const chinese = FORMS.reduce((text, form) => text.replace(...form), detail);
  const line = h("span.line", h("b", word(action)), h("time", when(date)));
  return h("li.entry", h("div", line, h("small", joined(t(detail, chinese), operatorName(by)))));
}

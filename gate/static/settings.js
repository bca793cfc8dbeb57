// Live changes of the modes and thresholds. Each is previewed by the guard, and then confirmed.

import { confirm } from "./dialogs.js";
import { byId, h, onSubmit, patch, reporting, toast } from "./dom.js";
import { facts } from "./evidence.js";
import { t } from "./language.js";
import { api } from "./server.js";
import { FIELDS, JUDGED, labelOf, MODES, valueText } from "./terms.js";
import { count, joined, operatorName, when } from "./words.js";

const SOURCES = {
  default: t("The default", "默认值"),
  file: t("From the settings file", "来自配置文件"),
  environment: t("From the environment", "来自环境变量"),
  "command line": t("From the command line", "来自命令行"),
  page: t("Set on this page", "在本页面修改"),
};

export function connectSettings(session) {
  const edits = new Map(); // typed, but not yet applied
  const controls = new Map(Object.keys(FIELDS).map((name) => [name, control(name)]));
  byId("mode-choices").append(...Object.keys(JUDGED).map((name) => modeChoice(session, name)));
  byId("fields").append(...[...controls].flatMap(([name, input]) => fieldRow(name, input)));

  const show = () => {
    if (!session.guard) return;
    const { settings, config_file, data_folder } = session.guard;
    for (const button of byId("mode-choices").querySelectorAll("[name]")) {
      button.ariaPressed = button.value === settings[button.name].value;
    }
    for (const [name, input] of controls) {
      const text = String(written(name, settings[name].value));
      if (!edits.has(name) && input.value !== text) input.value = text;
      for (const bound of ["min", "max"])
        input[bound] = settings[name][bound] === null ? "" : written(name, settings[name][bound]);
      input.classList.toggle("edited", edits.has(name));
    }
    for (const note of byId("settings").querySelectorAll("[data-source]")) {
      patch(note, source(session, note.dataset.source));
    }
    byId("unsaved").hidden = !edits.size;
    byId("reload").disabled = !config_file;
    patch(byId("files"), [
      facts({
        [t("Settings file", "配置文件")]: config_file ?? t("None", "未使用"),
        [t("Data folder", "数据目录")]:
          data_folder ??
          t("None, so changes made here end with a restart", "未使用，这里的修改在重启后会丢失"),
      }),
    ]);
  };
  const discard = () => {
    edits.clear();
    show();
  };

  session.on("change", show);
  byId("discard").onclick = discard;
  byId("fields").oninput = ({ target }) => {
    edits.set(target.name, read(target));
    show();
  };
  onSubmit(
    "thresholds",
    async () => (await change(session, Object.fromEntries(edits))) && discard(),
  );
  byId("reload").onclick = reporting(() => reload(session));
}

// Changing

async function change(session, values) {
  const preview = await api("POST", "guard/preview", values);
  if (!(await confirmChanges(t("Apply this change?", "确认修改？"), preview, t("Apply", "应用"))))
    return false;
  announce(session, await api("PATCH", "guard", values), t("Changed.", "修改已生效。"));
  return true;
}

async function reload(session) {
  const preview = await api("POST", "guard/reload/preview");
  if (
    !(await confirmChanges(
      t("Reload the settings file?", "重新加载配置文件？"),
      preview,
      t("Reload", "重新加载"),
    ))
  )
    return;
  announce(
    session,
    await api("POST", "guard/reload"),
    t("The file is reloaded.", "配置文件已重新加载。"),
  );
}

function confirmChanges(question, { changes, closes }, verb) {
  const lines = Object.entries(changes).map(
    ([name, { from, to }]) =>
      `${labelOf(name)}${t(": ", "：")}${valueText(name, from)} → ${valueText(name, to)}`,
  );
  const outcome = closes
    ? h(
        "p.warning",
        t(
          `This closes ${count(closes, "unreadable connection")} at once, and keeps such clients out.`,
          `这会立即断开 ${closes} 个无法识别的连接，这类客户端之后也无法进入。`,
        ),
      )
    : h("p.hint", t("It closes no unreadable connection.", "不会断开任何无法识别的连接。"));
  const summary =
    lines.join("\n") || t("No mode or threshold changes.", "处理方式和阈值都没有变化。");
  return confirm(question, [h("p", summary), outcome], verb);
}

function announce(session, guard, news) {
  const { closed } = guard;
  session.takeChange(guard);
  toast(
    closed
      ? t(`${news} Closed ${count(closed, "connection")}.`, `${news}已断开 ${closed} 个连接。`)
      : news,
  );
}

// Showing

function modeChoice(session, name) {
  const buttons = Object.entries(MODES).map(([value, { label, tint, text }]) => {
    const choose = () => value !== session.guard[name] && change(session, { [name]: value });
    return h(
      `button.${tint}`,
      { name, value, onclick: reporting(choose) },
      h("b", label),
      h("small", text),
    );
  });
  return h(
    "div",
    { role: "group", ariaLabel: JUDGED[name] },
    h("h2", JUDGED[name]),
    h("div.choices", buttons),
    sourceNote(name),
  );
}

function control(name) {
  const [{ choices }, names] = [FIELDS[name], { name, id: `set-${name}` }];
  if (!choices) return h("input", { ...names, type: "number", step: "any", required: true });
  return h(
    "select",
    names,
    [...choices].map(([value, label]) => h("option", { value }, label)),
  );
}

const written = (name, value) => (FIELDS[name].unit ? value / FIELDS[name].unit.size : value);

function read({ name, value, selectedIndex }) {
  const { unit, choices } = FIELDS[name];
  return unit ? Math.round(value * unit.size) : [...choices.keys()][selectedIndex];
}

function fieldRow(name, input) {
  const { heading, label, hint, unit } = FIELDS[name];
  const row = h(
    "div.field",
    h("label", { htmlFor: input.id }, label),
    input,
    h("span.hint", unit?.name),
    hint && h("p.hint", hint),
    sourceNote(name),
  );
  return heading ? [h("h2", heading), row] : [row];
}

function sourceNote(name) {
  const note = h("p.source");
  note.dataset.source = name;
  return note;
}

/** Where the value comes from, and for a change made here a way to take it back. */
function source(session, name) {
  const { key, source, by, date, configured } = session.guard.settings[name];
  const forget = reporting(() => change(session, { [name]: null }));
  const before = valueText(name, configured);
  return [
    h("code", key),
    h("span", joined(SOURCES[source], date && when(date), by && operatorName(by))),
    source === "page" &&
      h(
        "button.link",
        { type: "button", onclick: forget },
        t(`Back to ${before}`, `恢复为 ${before}`),
      ),
  ];
}

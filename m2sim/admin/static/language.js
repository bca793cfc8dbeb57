// The page speaks English or Chinese, as the browser does unless the switch has been used.
// Each text stands beside its translation: `t(english, chinese)` in a script, and in markup
// `data-zh` for an element's text or `data-zh-title` for its title, and so on.

const preferred = navigator.languages.find((tag) => /^(en|zh)\b/.test(tag)) ?? "en";

export const isChinese = (localStorage.language ?? preferred).startsWith("zh");
export const t = (english, chinese) => (isChinese ? chinese : english);

function translate(element) {
  for (const { name, value } of [...element.attributes]) {
    if (name.startsWith("data-zh-")) element.setAttribute(name.replace("data-zh-", ""), value);
    else if (name === "data-zh") element.lastChild.data = value; // which spares an icon before it
  }
}

document.documentElement.lang = t("en", "zh-CN");
if (isChinese) document.querySelectorAll("*").forEach(translate);
document.getElementById("language").onclick = () => {
  localStorage.language = t("zh", "en");
  location.reload();
};

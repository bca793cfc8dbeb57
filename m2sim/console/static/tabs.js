// Which panels show. A narrow window has room for one; a wide one shows Play, Inspect and one list.

const NARROW = matchMedia("(max-width: 1020px)"); // as in layout.css
const ALWAYS_WIDE = ["play", "inspect"];

const chosen = { narrow: "play", wide: "feed" };

export function connectTabs() {
  for (const tab of document.querySelectorAll("nav button")) {
    tab.onclick = () => showTab(tab.dataset.tab);
  }
  NARROW.onchange = arrange;
  arrange();
}

export function showTab(name) {
  chosen.narrow = name;
  if (!ALWAYS_WIDE.includes(name)) chosen.wide = name;
  arrange();
}

/** A panel that comes into view gets a "show" event. */
function arrange() {
  const shown = NARROW.matches ? [chosen.narrow] : [...ALWAYS_WIDE, chosen.wide];
  for (const tab of document.querySelectorAll("nav button")) {
    tab.ariaPressed = shown.includes(tab.dataset.tab);
  }
  for (const panel of document.querySelectorAll("[data-panel]")) {
    const wasHidden = panel.hidden;
    panel.hidden = !shown.includes(panel.dataset.panel);
    if (wasHidden && !panel.hidden) panel.dispatchEvent(new Event("show"));
  }
}

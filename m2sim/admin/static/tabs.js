// Which panels show. A narrow window has room for one; a wide one shows one list, and
// the panels whose tabs are marked `data-always`.

const NARROW = matchMedia("(max-width: 1020px)"); // as in layout.css
const tabs = (selector) =>
  [...document.querySelectorAll(`nav ${selector}`)].map((tab) => tab.dataset.tab);
const ALWAYS_WIDE = tabs("[data-always]");

const chosen = { narrow: tabs(":not([data-tab=inspect])")[0], wide: tabs(":not([data-always])")[0] };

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

/** Shows one of a group's parts at a time, under a row of tabs. */

import { button, element } from "./dom.js";

/** @param {HTMLElement} group each of whose children has a name in `data-tab` */
export function makeTabs(group) {
  const parts = /** @type {HTMLElement[]} */ ([...group.children]);
  const open = (/** @type {number} */ place) => {
    for (const [i, tab] of tabs.entries()) {
      Object.assign(tab, { ariaSelected: String(i === place), tabIndex: i === place ? 0 : -1 });
      parts[i].classList.toggle("closed", i !== place);
    }
  };
  const tabs = parts.map((part, place) => {
    Object.assign(part, { role: "tabpanel", ariaLabel: part.dataset.tab });
    const tab = button(part.dataset.tab ?? "", () => open(place), { role: "tab" });
    tab.addEventListener("keydown", ({ key }) => {
      const way = { ArrowLeft: -1, ArrowRight: 1 }[key];
      if (!way) return;
      const next = (place + way + tabs.length) % tabs.length;
      open(next);
      tabs[next].focus();
    });
    return tab;
  });
  group.prepend(element("div", { role: "tablist" }, ...tabs));
  open(0);
}

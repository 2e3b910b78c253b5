/** The widgets, as the browser's own form controls. */

import { button, element, write } from "./dom.js";
import { slider } from "./slider.js";

/** @typedef {{node: HTMLElement, refresh?: () => void}} Built */

/** @type {(className: string, label: string, ...parts: Node[]) => HTMLElement} */
const labelled = (className, label, ...parts) =>
  element(
    "div",
    { className, role: "group", ariaLabel: label },
    element("span", {}, label),
    element("div", {}, ...parts),
  );

/** @type {Record<string, (widget: () => Setter, player: Player) => Built>} */
export const WIDGETS = {
  Slider: slider,

  Choice(widget, player) {
    const options = widget().options.map((/** @type {string} */ text) =>
      element("option", {}, text),
    );
    const select = element("select", { ariaLabel: widget().label }, ...options);
    select.addEventListener("change", () => player.apply(widget(), select.selectedIndex));
    const name = element("span", {}, widget().label);
    return {
      node: element("label", { className: "pf-choice" }, name, select),
      refresh() {
        const shown = Math.floor(player.shown(widget())[0]);
        const index = shown >= 0 && shown < options.length ? shown : -1;
        if (select.selectedIndex !== index) select.selectedIndex = index;
      },
    };
  },

  Switch(widget, player) {
    const input = element("input", { type: "checkbox" });
    input.addEventListener("change", () => player.apply(widget(), +input.checked));
    return {
      node: element("label", { className: "pf-switch" }, input, widget().label),
      refresh() {
        input.checked = player.shown(widget())[0] > 0.5;
      },
    };
  },

  Toggles(widget, player) {
    const on = () => [...player.shown(widget())].map((x) => +(x > 0.5));
    const buttons = /** @type {string[]} */ (widget().options).map((text, place) =>
      button(text, () => {
        const next = on().map((x, i) => (i === place ? 1 - x : x));
        if (next.includes(1)) player.apply(widget(), next);
      }),
    );
    return {
      node: labelled("pf-toggles", widget().label, ...buttons),
      refresh() {
        for (const [i, x] of on().entries()) buttons[i].ariaPressed = String(x > 0);
      },
    };
  },

  Stepper(widget, player) {
    const value = () => Math.floor(player.shown(widget())[0]);
    const allowed = (/** @type {number} */ n) => n >= widget().low && n <= widget().high;
    const [fewer, more] = [-1, 1].map((way) =>
      button(
        way < 0 ? "−" : "+",
        () => allowed(value() + way) && player.apply(widget(), value() + way),
        { ariaLabel: `${widget().label}: one ${way < 0 ? "fewer" : "more"}` },
      ),
    );
    const count = element("b", { ariaLive: "polite" });
    return {
      node: labelled("pf-stepper", widget().label, fewer, count, more),
      refresh() {
        write(count, String(value()));
        // A button that was truly disabled would drop the keyboard's focus.
        fewer.ariaDisabled = String(!allowed(value() - 1));
        more.ariaDisabled = String(!allowed(value() + 1));
      },
    };
  },

  Button(widget, player) {
    const press = () => player.apply(widget(), player.values.item(widget().control) + 1);
    return { node: button(widget().label, press, { className: "pf-button" }) };
  },
};

/** Sliders, choices and switches, as the browser's own form controls. */

import { element, write } from "./dom.js";

/**
 * @typedef {import("./player.js").Player} Player
 * @typedef {{node: HTMLElement, refresh: () => void}} Built
 */

/**
 * A button that sweeps a slider. Nothing moves until the reader asks.
 * @param {HTMLInputElement} input
 * @param {() => Setter} widget
 * @param {Player} player
 */
function playButton(input, widget, player) {
  const button = element("button", { type: "button", className: "pf-play" });
  let [frame, touched] = [0, false];
  const show = () => {
    button.textContent = frame ? "Pause" : "Play";
    button.ariaLabel = `${button.textContent}: ${widget().label}`;
  };
  const stop = () => {
    cancelAnimationFrame(frame);
    [frame, touched] = [0, true];
    show();
  };
  button.addEventListener("click", () => {
    if (frame) return stop();
    const { low, high, step, seconds } = widget();
    const from = touched && input.valueAsNumber < high ? input.valueAsNumber : low;
    const began = performance.now();
    // For a reader who wants less motion, it jumps from one whole number to the next.
    const jump = matchMedia("(prefers-reduced-motion: reduce)").matches ? Math.max(step, 1) : step;
    const advance = () => {
      const place = from + ((performance.now() - began) / 1000 / seconds) * (high - low);
      player.apply(widget(), place < high ? low + Math.floor((place - low) / jump) * jump : high);
      if (place < high && button.isConnected) frame = requestAnimationFrame(advance);
      else stop();
    };
    advance();
    show();
  });
  input.addEventListener("input", stop);
  show();
  return button;
}

/** @type {Record<string, (widget: () => Setter, player: Player) => Built>} */
export const WIDGETS = {
  Slider(widget, player) {
    const input = element("input", { type: "range", ariaLabel: widget().label });
    const output = element("span", { className: "pf-reading", ariaHidden: "true" });
    input.addEventListener("input", () => player.apply(widget(), input.valueAsNumber));
    const label = element("label", {}, element("span", {}, widget().label), input, output);
    const play = widget().seconds ? [playButton(input, widget, player)] : [];
    return {
      node: element("div", { className: "pf-slider" }, ...play, label),
      refresh() {
        const { low, high, step, shows, control, text } = widget();
        const value = player.values.get(shows ?? control).data[0];
        Object.assign(input, { min: low, max: high, step, value });
        write(output, player.values.get(text).data[0]);
        input.ariaValueText = output.textContent;
      },
    };
  },

  Choice(widget, player) {
    const options = widget().options.map((/** @type {string} */ text) =>
      element("option", {}, text),
    );
    const select = element("select", { ariaLabel: widget().label }, ...options);
    select.addEventListener("change", () => player.apply(widget(), select.selectedIndex));
    return {
      node: element(
        "label",
        { className: "pf-choice" },
        element("span", {}, widget().label),
        select,
      ),
      refresh() {
        const index = Math.floor(player.values.get(widget().control).data[0]);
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
        input.checked = player.values.get(widget().control).data[0] > 0.5;
      },
    };
  },
};

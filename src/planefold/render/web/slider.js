/** A slider, with a play button if it is a clock, and otherwise a number that can be typed. */

import { element, write } from "./dom.js";
import { clamp } from "./numbers.js";

const LESS_MOTION = matchMedia("(prefers-reduced-motion: reduce)");
/** How long a slider takes to glide one notch, in seconds. */
const GLIDE = 0.5;
/** How far the pointer may miss a round number, in pixels. */
const SNAP = 1.5;
/** @type {Record<string, number>} */
const WAYS = { ArrowLeft: -1, ArrowDown: -1, PageDown: -1, ArrowRight: 1, ArrowUp: 1, PageUp: 1 };

/** @type {(widget: () => Setter, player: Player) => import("./widgets.js").Built} */
export function slider(widget, player) {
  const input = element("input", { type: "range", ariaLabel: widget().label });
  const output = element("span", { className: "pf-reading", ariaHidden: "true" });
  const button = element("button", { type: "button", className: "pf-play" });
  const value = () => player.shown(widget())[0];
  /** The sweep or glide under way. @type {{to: number, playing: boolean} | undefined} */
  let motion;
  let [pointing, touched] = [false, false];

  /** @type {(to: number, speed: number, from?: number) => void} */
  const move = (to, speed, from) => {
    const { step, notch, low } = widget();
    const own = { to, playing: from !== undefined };
    const [start, began] = [from ?? value(), performance.now()];
    // For a reader who wants less motion, it jumps from one whole number to the next.
    const jump = LESS_MOTION.matches ? Math.max(step, notch || 1) : step;
    const advance = () => {
      if (motion !== own) return;
      const gone = ((performance.now() - began) / 1000) * speed;
      const arrived = gone >= Math.abs(to - start) || (LESS_MOTION.matches && !own.playing);
      const place = start + Math.sign(to - start) * gone;
      player.apply(widget(), arrived ? to : low + Math.floor((place - low) / jump + 1e-9) * jump);
      if (arrived || !input.isConnected) motion = undefined;
      else requestAnimationFrame(advance);
      player.schedule();
    };
    motion = own;
    advance();
  };

  /** Stop, on the notch that `round` chooses if there are notches. */
  const rest = (round = Math.round, from = value()) => {
    const { notch, low, high } = widget();
    [motion, touched] = [undefined, true];
    if (notch) move(clamp(low + round((from - low) / notch) * notch, low, high), notch / GLIDE);
    player.schedule();
  };

  input.addEventListener("pointerdown", () => {
    pointing = true;
  });
  for (const type of ["pointerup", "pointercancel"]) {
    // The browser may set the slider once more as the pointer leaves it.
    input.addEventListener(type, () =>
      setTimeout(() => {
        pointing = false;
        rest();
      }),
    );
  }
  input.addEventListener("input", () => {
    const { low, high } = widget();
    const slack = ((high - low) / input.clientWidth) * SNAP;
    if (pointing && input.valueAsNumber > low && input.valueAsNumber < high) {
      input.valueAsNumber = roundest(input.valueAsNumber, slack);
    }
    [motion, touched] = [undefined, true];
    player.apply(widget(), input.valueAsNumber);
  });
  input.addEventListener("keydown", (event) => {
    const way = WAYS[event.key];
    if (!way || !widget().notch) return;
    event.preventDefault();
    const next = (/** @type {number} */ n) => way * (Math.floor(way * n + 1e-9) + 1);
    rest(next, motion && !motion.playing ? motion.to : value());
  });
  button.addEventListener("click", () => {
    const { low, high, seconds } = widget();
    if (motion?.playing) return rest((n) => Math.ceil(n - 1e-9));
    move(high, (high - low) / seconds, touched && value() < high ? value() : low);
    touched = true;
  });
  const remark = element("div", { className: "pf-remark", ariaLive: "polite" });
  /** The value that the remark is about. */
  let remarked = Number.NaN;
  const accept = (/** @type {string} */ typed) => {
    const [{ low, high, step, text }, wanted] = [widget(), typedNumber(typed)];
    const nearest = clamp(step === 1 ? Math.round(wanted) : wanted, low, high);
    if (Number.isFinite(wanted)) player.apply(widget(), nearest);
    const [now, shown] = [value(), player.values.item(text)];
    const said = !Number.isFinite(wanted)
      ? `“${typed}” is not a number, so this stays at ${shown}.`
      : wanted < low || wanted > high
        ? `${typed} is past the ${wanted < low ? "lowest" : "highest"} value here, so this is ${shown}.`
        : `This takes ${shown}, the nearest value to ${typed}.`;
    write(remark, Math.abs(now - wanted) <= 1e-9 * Math.abs(wanted) ? "" : said);
    remarked = now;
  };
  if (widget().typed && !widget().seconds) letType(input, output, accept);

  player.resetters.push(() => {
    [motion, touched] = [undefined, false];
  });
  const label = element("label", {}, element("span", {}, widget().label), input, output);
  return {
    node: element("div", { className: "pf-slider" }, widget().seconds ? button : "", label, remark),
    refresh() {
      if (value() !== remarked) write(remark, "");
      const { low, high, step, text, label } = widget();
      Object.assign(input, { min: low, max: high, step, value: value() });
      write(output, player.values.item(text));
      input.ariaValueText = output.textContent;
      write(button, motion?.playing ? "Pause" : "Play");
      button.ariaLabel = `${button.textContent}: ${label}`;
    },
  };
}

/**
 * The number with the fewest digits within `slack` of x. A last 5 counts as half a digit.
 * @type {(x: number, slack: number) => number}
 */
function roundest(x, slack) {
  const power = 10 ** Math.floor(Math.log10(slack));
  const near = [100, 50, 10, 5, 1].map((n) => Math.round(x / (n * power)) * n * power);
  return Number((near.find((round) => Math.abs(round - x) <= slack) ?? x).toPrecision(15));
}

/**
 * A number as people type it, or NaN. A comma groups thousands wherever it can, as the page's own
 * numbers do, and is otherwise a decimal point: 5,000 and 5.000,0 are five thousand; 2,5 is 2.5.
 * @param {string} typed
 * @returns {number}
 */
function typedNumber(typed) {
  const text = typed.replace("−", "-").replace(/(?<=\d)[\s'’](?=\d{3}\b)/g, "");
  if (text.endsWith("%")) return typedNumber(text.slice(0, -1).trim()) / 100;
  if (/^[-+]?[1-9]\d{0,2}(,\d{3})+(\.\d*)?$/.test(text)) return Number(text.replaceAll(",", ""));
  const byPoints = /^[-+]?[1-9]\d{0,2}((\.\d{3})+,\d*|(\.\d{3}){2,})$/.test(text);
  const plain = (byPoints ? text.replaceAll(".", "") : text).replace(",", ".");
  return /^[-+]?(\d+\.?\d*|\.\d+)(e[-+]?\d+)?$/i.test(plain) ? Number(plain) : Number.NaN;
}

/**
 * A click on the reading opens a box in its place, and so does Enter or a digit on the slider.
 * @param {HTMLInputElement} input
 * @param {HTMLElement} output
 * @param {(typed: string) => void} accept
 */
function letType(input, output, accept) {
  const open = () => {
    const box = element("input", { className: "pf-typed", ariaLabel: `Type ${input.ariaLabel}` });
    const before = (output.textContent ?? "").replace("−", "-");
    box.value = before;
    box.addEventListener("keydown", ({ key }) => {
      if (key === "Escape") box.value = before;
      if (key === "Enter" || key === "Escape") input.focus();
    });
    box.addEventListener("blur", () => {
      if (box.value !== before && box.value.trim()) accept(box.value.trim());
      box.replaceWith(output);
    });
    output.replaceWith(box);
    box.focus();
    box.select();
  };
  Object.assign(output, { title: "Type a number" }).classList.add("pf-typable");
  output.addEventListener("click", (event) => {
    event.preventDefault();
    open();
  });
  input.addEventListener("keydown", ({ key, ctrlKey, metaKey, altKey }) => {
    if (/^(Enter|[-.\d])$/.test(key) && !(ctrlKey || metaKey || altKey)) open();
  });
}

/** Shows a scene in an element and keeps it in step with its controls. */

import { element } from "./dom.js";
import { Evaluator } from "./formula.js";
import { figureParts } from "./parts.js";
import { Playback } from "./playback.js";
import { projection } from "./surface.js";

const PREFERS_DARK = matchMedia("(prefers-color-scheme: dark)");
/** After so many milliseconds with no change, slow formulas and unseen figures catch up. */
const PAUSE = 120;

/**
 * The element gets a `player` property. It sends a bubbling "control" event, whose detail is
 * `{name, value}`, when the reader sets a control, and a bubbling "settings" after that or a reset.
 */
export class Player {
  /**
   * @param {HTMLElement} root
   * @param {Scene} scene
   */
  constructor(root, scene) {
    this.root = Object.assign(root, { player: this });
    this.scene = scene;
    this.values = new Evaluator(scene.nodes, new Map());
    this.useOwnSettings();
    this.status = element("div", { className: "pf-status", role: "status" });
    /** @type {Playback | undefined} */
    this.playback = undefined;
    /** @type {import("./surface.js").Surface[]} */
    this.surfaces = [];
    /** What brings each of the figure's parts up to date. @type {(() => void)[]} */
    this.refreshers = [];
    /** What puts back the parts that have a state of their own. @type {(() => void)[]} */
    this.resetters = [];
    this.structure = "";
    this.frame = this.pause = 0;
    this.resizes = new ResizeObserver(() => this.measure());
    this.inSight = true;
    new IntersectionObserver((entries) => {
      this.inSight = entries[entries.length - 1].isIntersecting;
      if (this.inSight) this.schedule();
      this.playback?.wake();
    }).observe(root);
    PREFERS_DARK.addEventListener("change", () => this.schedule());
    root.classList.add("pf-figure");
    this.show(scene);
  }

  /**
   * Show another scene. Controls that were set keep their values, and a drag goes on.
   * @param {Scene} scene
   */
  show(scene) {
    this.scene = scene;
    this.values = new Evaluator(scene.nodes, this.values.settings);
    const structure = JSON.stringify([
      scene.panels.map(({ size, gestures }) => [size, gestures.map((g) => g.kind)]),
      scene.widgets.map(({ kind, label, options, group }) => [kind, label, options, group]),
      scene.tables,
    ]);
    if (structure !== this.structure) this.build();
    this.structure = structure;
    this.schedule();
  }

  /**
   * @param {string} name
   * @param {number | ArrayLike<number>} value
   * @param {boolean} [moving] whether more changes may follow at once, as in a drag
   */
  set(name, value, moving = false) {
    const data = Float64Array.from(typeof value === "number" ? [value] : value);
    this.values.set(name, { shape: [], data }, moving);
    this.schedule();
  }

  /**
   * Set a control as the reader does, so that linked figures follow.
   * @param {string} name
   * @param {ArrayLike<number>} value
   */
  change(name, value) {
    this.set(name, value);
    this.announce();
  }

  announce() {
    this.root.dispatchEvent(new Event("settings", { bubbles: true }));
  }

  /** Paint again once the changes pause, with all that has waited for that. */
  catchUp() {
    clearTimeout(this.pause);
    this.pause = setTimeout(() => {
      this.pause = 0;
      this.values.settle();
      this.paint();
    }, PAUSE);
  }

  /**
   * Take a value from a linked figure. Out of sight, a run of changes waits for a pause.
   * @param {string} name
   * @param {Value} [value]
   */
  follow(name, value) {
    if (!this.values.users.has(name) || this.values.settings.get(name) === value) return;
    this.values.set(name, value, true);
    if (this.inSight || !this.pause) this.schedule();
    this.catchUp();
  }

  /**
   * Set a widget's or gesture's control, and then those that follow from it.
   * @param {Setter} setter
   * @param {number | number[]} value
   */
  apply({ control, then }, value) {
    const name = this.nameOf(control);
    if (!then.length && String(this.values.get(control).data) === String(value)) return;
    this.set(name, value, true);
    this.assign(then, true);
    if (this.values.waiting.size) this.catchUp();
    if (this.scene.loop?.restarts.includes(name)) this.playback?.restart();
    this.root.dispatchEvent(new CustomEvent("control", { detail: { name, value }, bubbles: true }));
    this.announce();
  }

  /** The numbers that a widget displays. @param {Setter} widget */
  shown({ shows, control }) {
    return this.values.get(shows ?? control).data;
  }

  /**
   * Give controls or states the values of formulas, all at once.
   * @param {[number, number][]} pairs
   * @param {boolean} [moving]
   */
  assign(pairs, moving = false) {
    const results = pairs
      .map(([, formula]) => this.values.get(formula))
      .map(({ shape, data }) => ({ shape, data: data.slice() }));
    for (const [i, [target]] of pairs.entries()) {
      this.values.set(this.nameOf(target), results[i], moving);
    }
  }

  /** Put everything back as it was when the page opened. */
  reset() {
    for (const reset of this.resetters) reset();
    for (const name of [...this.values.settings.keys()]) this.values.set(name);
    this.useOwnSettings();
    this.schedule();
    this.root.dispatchEvent(new Event("reset"));
    this.announce();
  }

  useOwnSettings() {
    for (const [name, id] of Object.entries(this.scene.settings)) {
      this.values.set(name, this.values.get(id));
    }
  }

  /**
   * @param {number} id a control or a state
   * @returns {string}
   */
  nameOf(id) {
    return this.scene.nodes[id]?.[2].name;
  }

  /**
   * Between a panel's window and the pixels of the browser's.
   * @param {number} place the panel's position in the scene
   */
  mapping(place) {
    const { size, viewports } = this.scene.panels[place];
    const { left, bottom, width } = this.surfaces[place].canvas.getBoundingClientRect();
    const { box, window } = viewports[1];
    return projection(box, this.values.get(window).data, [left, bottom], width / size[0]);
  }

  get theme() {
    const chosen = this.root.closest("[data-theme]")?.getAttribute("data-theme") ?? "";
    return chosen in LOOK.palettes ? chosen : PREFERS_DARK.matches ? "dark" : "light";
  }

  schedule() {
    this.frame ||= requestAnimationFrame(() => this.paint());
  }

  paint() {
    cancelAnimationFrame(this.frame);
    this.frame = 0;
    for (const refresh of this.refreshers) refresh();
  }

  measure() {
    for (const surface of this.surfaces) surface.width = surface.canvas.clientWidth;
    this.paint();
  }

  build() {
    this.refreshers = [];
    this.resetters = [];
    this.resizes.disconnect();
    this.playback = this.scene.loop ? new Playback(this, this.scene.loop) : undefined;
    this.root.classList.toggle("pf-looping", !!this.playback);
    this.root.replaceChildren(...figureParts(this));
  }
}

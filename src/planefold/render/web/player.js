/** Shows a scene in an element and keeps it in step with its controls. */

import { element, write } from "./dom.js";
import { Evaluator } from "./formula.js";
import { listen } from "./gestures.js";
import { Surface } from "./surface.js";
import { WIDGETS } from "./widgets.js";

const PREFERS_DARK = matchMedia("(prefers-color-scheme: dark)");

/**
 * The element gets a `player` property, and sends a bubbling "control" event, whose detail is
 * `{name, value}`, whenever the reader sets a control.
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
    for (const [name, id] of Object.entries(scene.settings)) {
      this.values.set(name, this.values.get(id));
    }
    /** @type {Surface[]} */
    this.surfaces = [];
    /** @type {(() => void)[]} */
    this.refreshers = [];
    this.outline = "";
    this.frame = 0;
    this.resizes = new ResizeObserver(() => this.measure());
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
    const outline = JSON.stringify([
      scene.panels.map(({ size, gestures }) => [size, gestures.map((g) => g.kind)]),
      scene.widgets.map(({ kind, label, options, group }) => [kind, label, options, group]),
    ]);
    if (outline !== this.outline) this.build();
    this.outline = outline;
    this.schedule();
  }

  /**
   * @param {string} name
   * @param {number | ArrayLike<number>} value
   */
  set(name, value) {
    const data = Float64Array.from(typeof value === "number" ? [value] : value);
    this.values.set(name, { shape: [], data });
    this.schedule();
  }

  /**
   * Set a widget's or gesture's control, and then those that follow from it.
   * @param {Setter} setter
   * @param {number | number[]} value
   */
  apply({ control, then }, value) {
    const nameOf = (/** @type {number} */ id) => this.scene.nodes[id][2].name;
    if (!then.length && String(this.values.get(control).data) === String(value)) return;
    this.set(nameOf(control), value);
    const results = then.map(([, formula]) => this.values.get(formula).data);
    for (const [i, [target]] of then.entries()) this.set(nameOf(target), results[i]);
    const detail = { name: nameOf(control), value };
    this.root.dispatchEvent(new CustomEvent("control", { detail, bubbles: true }));
  }

  /** @param {number} place a panel's position in the scene */
  mapping(place) {
    const viewport = this.scene.panels[place].viewports[1];
    return this.surfaces[place].mapping(viewport, this.values.get(viewport.window).data);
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
    this.resizes.disconnect();
    const heading = element(
      "figcaption",
      {},
      this.words("pf-title", () => this.scene.title),
      this.words("pf-caption", () => this.scene.caption),
      this.words("pf-hint", () => this.scene.hint),
    );
    const lines = () => this.values.get(this.scene.status).data;
    const status = element(
      "div",
      { className: "pf-status", role: "status" },
      this.words("pf-verdict", () => lines()[0] ?? ""),
      this.words("pf-detail", () => lines().slice(1).join("\n")),
    );
    const notes = this.words("pf-notes", () => this.scene.notes.join(" "));
    const dock = element("div", { className: "pf-dock" }, status, this.widgets());
    this.root.replaceChildren(heading, this.legend(), this.panels(), dock, notes);
  }

  /**
   * @param {string} className
   * @param {() => string} text
   */
  words(className, text) {
    const node = element("div", { className });
    this.refreshers.push(() => write(node, text()));
    return node;
  }

  /** It follows the scene by itself, since building everything again would end a drag. */
  legend() {
    const list = element("ul", { className: "pf-legend" });
    let [labels, swatches] = ["[]", /** @type {Surface[]} */ ([])];
    this.refreshers.push(() => {
      const keys = this.scene.legend;
      const wanted = JSON.stringify(keys.map((key) => key.label));
      if (wanted !== labels) {
        labels = wanted;
        swatches = keys.map(({ viewport }) => new Surface([viewport.box[1], viewport.box[3]]));
        list.replaceChildren(...keys.map((k, i) => element("li", {}, swatches[i].canvas, k.label)));
      }
      swatches.forEach((swatch, i) => {
        swatch.width = swatch.size[0];
        swatch.paint([keys[i].viewport], this.values, this.theme);
      });
    });
    return list;
  }

  panels() {
    this.surfaces = this.scene.panels.map(({ size }) => new Surface(size));
    const boxes = this.surfaces.map((surface, i) => {
      const { title, size } = this.scene.panels[i];
      Object.assign(surface.canvas, { role: "img", ariaLabel: title || this.scene.title });
      listen(this, i);
      this.resizes.observe(surface.canvas);
      this.refreshers.push(() =>
        surface.paint(this.scene.panels[i].viewports, this.values, this.theme),
      );
      const box = element("div", { className: "pf-panel" }, surface.canvas);
      box.style.setProperty("--width", String(size[0]));
      return box;
    });
    this.root.dataset.panels = String(boxes.length);
    this.root.style.setProperty("--first", String(this.scene.panels[0]?.size[0]));
    return element("div", { className: "pf-panels" }, ...boxes);
  }

  widgets() {
    const all = element("div", { className: "pf-widgets" });
    /** @type {Map<string, HTMLElement>} */
    const groups = new Map([["", all]]);
    this.scene.widgets.forEach(({ kind, group }, i) => {
      if (!groups.has(group)) {
        const inner = element("div", { className: "pf-widgets" });
        all.append(element("details", {}, element("summary", {}, group), inner));
        groups.set(group, inner);
      }
      const { node, refresh } = WIDGETS[kind](() => this.scene.widgets[i], this);
      groups.get(group)?.append(node);
      this.refreshers.push(refresh);
    });
    return all;
  }
}

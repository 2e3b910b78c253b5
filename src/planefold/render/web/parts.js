/** The elements of a figure. Each adds to the player's refreshers what keeps it up to date. */

import { button, element, write } from "./dom.js";
import { listen } from "./gestures.js";
import { Surface } from "./surface.js";
import { TableView } from "./table.js";
import { WIDGETS } from "./widgets.js";

/** The share of its size that a panel may shrink to. One wider than `WIDE` scrolls instead. */
const [SHRUNK, WIDE, WIDE_SHRUNK] = [0.8, 500, 0.88];

/** Two panels this wide together leave room for their controls beside them. */
const DOCKED_ROW = 860;

/** @param {Player} player */
export function figureParts(player) {
  const heading = element(
    "figcaption",
    {},
    ...resetButton(player),
    words(player, "pf-title", () => player.scene.title),
    words(player, "pf-caption", () => player.scene.caption),
    words(player, "pf-hint", () => player.scene.hint),
  );
  const [keys, pictures, controls] = [legend(player), panels(player), widgets(player)];
  const [beside, below] = [false, true].map((wide) =>
    player.scene.tables.filter((t) => t.wide === wide).map((t) => new TableView(player, t).node),
  );
  pictures.append(...beside);
  player.root.dataset.panels = String(pictures.children.length);
  const row = player.scene.panels.reduce((total, { size }) => total + size[0], 0);
  const isPair = player.scene.panels.length === 2 && !beside.length && !player.playback;
  const isClock = player.scene.widgets.some(({ seconds }) => seconds);
  const hasRoom = row <= DOCKED_ROW && controls.children.length > 2;
  player.root.classList.toggle("pf-docked", isPair && hasRoom && !isClock);
  if (player.playback) {
    controls.append(player.playback.guide);
    const bar = element("div", { className: "pf-bar" }, player.playback.node, controls);
    return [heading, bar, player.playback.alert, status(player), keys, pictures, notes(player)];
  }
  // The verdict comes last, so that no button moves when it needs another line.
  const dock = element("div", { className: "pf-dock" }, controls, status(player));
  return [heading, keys, pictures, dock, ...below, notes(player)];
}

/** @type {(player: Player, className: string, text: () => string) => HTMLElement} */
function words(player, className, text) {
  const node = element("div", { className });
  player.refreshers.push(() => write(node, text()));
  return node;
}

/** @param {Player} player */
function resetButton(player) {
  const { widgets, panels, loop } = player.scene;
  const gestures = panels.flatMap((panel) => panel.gestures);
  if (!panels.length && !player.scene.title) return [];
  if (!widgets.length && gestures.every((g) => g.kind === "Nearest" && !g.click)) return [];
  return [button(loop ? "Defaults" : "Reset", () => player.reset(), { className: "pf-reset" })];
}

/**
 * It keeps the greatest height that it has needed, so that what is below it does not bob.
 * @param {Player} player
 */
function status(player) {
  const [node, lines] = [player.status, () => player.values.get(player.scene.status).data];
  node.replaceChildren(
    words(player, "pf-verdict", () => lines()[0] ?? ""),
    words(player, "pf-detail", () => lines().slice(1).join("\n")),
  );
  let [said, width] = ["", 0];
  player.refreshers.push(() => {
    if (said === node.textContent) return;
    if (width !== node.offsetWidth) node.style.minHeight = "";
    [said, width] = [node.textContent ?? "", node.offsetWidth];
    node.style.minHeight = `${node.getBoundingClientRect().height}px`;
  });
  return node;
}

/** @param {Player} player */
function notes(player) {
  const text = words(player, "", () => player.scene.notes.join(" "));
  const summary = element("summary", {}, "Small print");
  const node = element("details", { className: "pf-notes" }, summary, text);
  player.refreshers.push(() => {
    node.hidden = !player.scene.notes.length;
  });
  return node;
}

/**
 * It follows the scene by itself, since building everything again would end a drag.
 * @param {Player} player
 */
function legend(player) {
  const list = element("ul", { className: "pf-legend" });
  let [labels, swatches] = ["[]", /** @type {Surface[]} */ ([])];
  player.refreshers.push(() => {
    const keys = player.scene.legend.filter(({ when }) => player.values.item(when));
    const wanted = JSON.stringify(keys.map((key) => key.label));
    if (wanted !== labels) {
      labels = wanted;
      swatches = keys.map(({ viewport }) => new Surface([viewport.box[1], viewport.box[3]]));
      list.replaceChildren(...keys.map((k, i) => element("li", {}, swatches[i].canvas, k.label)));
    }
    swatches.forEach((swatch, i) => {
      swatch.width = swatch.size[0];
      swatch.paint([keys[i].viewport], player.values, player.theme);
    });
  });
  return list;
}

/** @param {Player} player */
function panels(player) {
  const { root, scene } = player;
  player.surfaces = scene.panels.map(({ size }) => new Surface(size));
  const boxes = player.surfaces.map((surface, i) => {
    const { title, size } = scene.panels[i];
    Object.assign(surface.canvas, { role: "img", ariaLabel: title || scene.title });
    listen(player, i);
    player.resizes.observe(surface.canvas);
    player.refreshers.push(() =>
      surface.paint(player.scene.panels[i].viewports, player.values, player.theme),
    );
    const box = element("div", { className: "pf-panel" }, surface.canvas);
    box.classList.toggle("pf-broad", size[0] > WIDE);
    box.style.setProperty("--width", String(size[0]));
    box.style.setProperty("--height", String(size[1]));
    box.style.setProperty("--least", String(size[0] > WIDE ? WIDE_SHRUNK : SHRUNK));
    return box;
  });
  const row = scene.panels.slice(0, 3).reduce((total, { size }) => total + size[0], 0);
  root.style.setProperty("--row", String(row));
  root.style.setProperty("--first", String(scene.panels[0]?.size[0] ?? 0));
  return element("div", { className: "pf-panels" }, ...boxes);
}

/** @param {Player} player */
function widgets(player) {
  const all = element("div", { className: "pf-widgets" });
  /** @type {Map<string, HTMLElement>} */
  const groups = new Map([["", all]]);
  player.scene.widgets.forEach(({ kind, group }, i) => {
    if (!groups.has(group)) {
      const inner = element("div", { className: "pf-widgets" });
      all.append(element("details", {}, element("summary", {}, group), inner));
      groups.set(group, inner);
    }
    const { node, refresh } = WIDGETS[kind](() => player.scene.widgets[i], player);
    groups.get(group)?.append(node);
    player.refreshers.push(() => {
      node.hidden = !player.values.item(player.scene.widgets[i].when);
      if (!node.hidden) refresh?.();
    });
  });
  return all;
}

/** Starts a player for each scene stored in the page, and joins them into one page. */

import { keepInAddress, kept } from "./address.js";
import { headingOf, keepPlace } from "./place.js";
import { Player } from "./player.js";
import { makeTabs } from "./tabs.js";
import { unpack } from "./wire.js";

const { dataset, classList, style } = document.documentElement;
const main = /** @type {HTMLElement} */ (document.querySelector("main"));

// In a notebook, or a frame on the same site, the page asks for just the height that it needs.
const host = /** @type {HTMLElement | null} */ (window.frameElement);
if (host) {
  new ResizeObserver(() => {
    host.style.height = `${Math.ceil(document.body.getBoundingClientRect().height)}px`;
  }).observe(document.body);
  // Pictures that suited the frame's height would make it taller, so they suit the window's.
  style.setProperty("--window", `${parent.innerHeight}px`);
  const { jpThemeLight } = parent.document.body.dataset;
  if (jpThemeLight) dataset.theme ??= jpThemeLight === "true" ? "light" : "dark";
  // The still after the frame is for viewers that run no script.
  if (host.matches("[srcdoc]:has(+ img)")) host.nextElementSibling?.remove();
}

for (const group of main.querySelectorAll(".tabs")) makeTabs(/** @type {HTMLElement} */ (group));
/** @type {Player[]} */
const players = [];
for (const figure of /** @type {NodeListOf<HTMLElement>} */ (
  main.querySelectorAll("[data-scene]")
)) {
  const text = atob(figure.dataset.scene ?? "");
  delete figure.dataset.scene;
  const bytes = new Uint8Array(text.length).map((_, i) => text.charCodeAt(i));
  const stream = new Blob([bytes]).stream().pipeThrough(new DecompressionStream("deflate"));
  const held = players.flatMap(({ scene }) => scene.nodes);
  const player = new Player(figure, unpack(await new Response(stream).arrayBuffer(), held));
  players.push(player);
  player.measure();
}

/** @type {string[]} */
const linked = JSON.parse(main.dataset.link ?? "[]");
const starts = players.map(({ values }) => new Map(values.settings));
for (const source of players) {
  // The choices are the page's, so any figure's Reset puts back those that it does not use too.
  source.root.addEventListener("reset", () => {
    for (const [i, player] of players.entries()) {
      for (const name of linked) player.follow(name, starts[i].get(name));
    }
  });
  source.root.addEventListener("settings", () => {
    for (const name of linked.filter((name) => source.values.users.has(name))) {
      for (const player of players) player.follow(name, source.values.settings.get(name));
    }
  });
}
// A notebook's frame has no address of its own.
if (/^(file|https?):$/.test(location.protocol)) {
  const settings = players
    .filter(({ scene }) => scene.loop)
    .flatMap((player, n) =>
      player.scene.widgets.flatMap(({ control }) =>
        kept([player], player.nameOf(control), n ? `${n + 1}.` : ""),
      ),
    );
  keepInAddress(main, [...linked.flatMap((name) => kept(players, name)), ...settings]);
}
// Paper is light, and has nothing to unfold or to open.
addEventListener("beforeprint", () => {
  const folded = main.querySelectorAll(":is(.prose details, .fold, .pf-notes):not([open])");
  const isOwnTheme = "theme" in dataset;
  const toggle = (/** @type {boolean} */ printing) => {
    for (const fold of folded) fold.toggleAttribute("open", printing);
    classList.toggle("printing", printing);
    if (!isOwnTheme && printing) dataset.theme = "light";
    else if (!isOwnTheme) delete dataset.theme;
    for (const player of players) player.measure();
  };
  toggle(true);
  addEventListener("afterprint", () => toggle(false), { once: true });
});

document.querySelector(".lone figure:not(.pf-looping) .pf-notes")?.toggleAttribute("open");

// In a notebook's frame, a plain link to a heading would lead to the notebook's own address.
main.addEventListener("click", (event) => {
  const link = /** @type {Element} */ (event.target).closest('a[href^="#"]');
  if (!link || location.protocol !== "about:") return;
  event.preventDefault();
  headingOf(link.getAttribute("href") ?? "")?.scrollIntoView();
});

if (window === top) keepPlace(main);

dataset.ready = "true";

/** Zooming and panning a map, and drawing a region on it. See `Zoom` and `Lasso` in Python. */

import { clamp } from "./numbers.js";

/** @type {Record<string, number[]>} */
export const ARROWS = {
  ArrowLeft: [-1, 0],
  ArrowRight: [1, 0],
  ArrowUp: [0, -1],
  ArrowDown: [0, 1],
};
/** How often each key halves the window. @type {Record<string, number>} */
const ZOOM_KEYS = { "+": 0.5, "=": 0.5, "-": -0.5, 0: -99 };
/** In pixels: how far an arrow key pans, and how far a wheel turns to halve the window. */
const [PAN, WHEEL] = [40, 300];
/** For so many milliseconds after the page has scrolled, the wheel goes on scrolling it. */
const SCROLLING = 400;
/** An outline of fewer places than this was a click. */
const FEWEST_CORNERS = 4;

/**
 * @param {Player} player
 * @param {number} place the panel's position in the scene
 */
export function explore(player, place) {
  const surface = player.surfaces[place];
  const { canvas } = surface;
  const find = (/** @type {string} */ kind) =>
    /** @type {Setter} */ (player.scene.panels[place].gestures.find((g) => g.kind === kind));
  const level = () => player.values.get(find("Zoom").control).data[2];
  const isDrawing = () => !!find("Lasso") && !!player.values.item(find("Lasso").when);
  /** Where each pointer that is down was last. @type {Map<number, number[]>} */
  const pointers = new Map();
  /** The places in the window that a lasso has passed. @type {number[][] | undefined} */
  let outline;
  let scrolled = Number.NEGATIVE_INFINITY;

  const middle = () => {
    const { across, down } = player.mapping(place);
    return [across, down].map(([start, end]) => (start + end) / 2);
  };

  /**
   * Halve the window so many times, and carry what is at one place on the screen to another.
   * @type {(halvings: number, from: number[], to?: number[]) => void}
   */
  const move = (halvings, from, to = from) => {
    const { placeAt } = player.mapping(place);
    const next = clamp(level() + halvings, 0, find("Zoom").most);
    const [carried, target, old] = [from, to, middle()].map((pixel) => placeAt(...pixel));
    const centre = carried.map((at, k) => at - 2 ** (level() - next) * (target[k] - old[k]));
    player.apply(find("Zoom"), [...centre, next]);
  };

  /** The outline so far, with as many corners as the lasso's control has. */
  const corners = (/** @type {number[][]} */ passed) => {
    const count = player.values.get(find("Lasso").control).data.length / 2;
    const corner = (/** @type {number} */ i) => passed[Math.floor((i * passed.length) / count)];
    return Array.from({ length: count }, (_, i) => corner(i)).flat();
  };

  /** @type {(isDone: boolean) => void} */
  const endLasso = (isDone) => {
    if (!outline) return;
    if (isDone && outline.length >= FEWEST_CORNERS) player.apply(find("Lasso"), corners(outline));
    player.set(player.nameOf(find("Lasso").control), corners([[Number.NaN, Number.NaN]]));
    outline = undefined;
  };

  canvas.addEventListener("pointerdown", ({ pointerId, clientX, clientY, shiftKey }) => {
    pointers.set(pointerId, [clientX, clientY]);
    endLasso(false);
    if (pointers.size === 1 && find("Lasso") && (shiftKey || isDrawing())) outline = [];
  });
  canvas.addEventListener("pointermove", ({ pointerId, clientX: x, clientY: y }) => {
    const last = pointers.get(pointerId);
    if (!last) return;
    pointers.set(pointerId, [x, y]);
    const other = [...pointers].find(([id]) => id !== pointerId)?.[1];
    if (outline) {
      outline.push(player.mapping(place).toWindow(x, y));
      player.set(player.nameOf(find("Lasso").control), corners(outline));
    } else if (other) {
      const [before, after] = [last, [x, y]].map(([u, v]) => ({
        gap: Math.max(Math.hypot(u - other[0], v - other[1]), 1),
        middle: [(u + other[0]) / 2, (v + other[1]) / 2],
      }));
      move(Math.log2(after.gap / before.gap), before.middle, after.middle);
    } else if (level()) move(0, last, [x, y]);
  });
  for (const kind of /** @type {const} */ (["pointerup", "pointercancel"])) {
    canvas.addEventListener(kind, ({ pointerId }) => {
      pointers.delete(pointerId);
      endLasso(kind === "pointerup");
    });
  }

  addEventListener(
    "scroll",
    ({ timeStamp }) => {
      scrolled = timeStamp;
    },
    { passive: true },
  );
  canvas.addEventListener(
    "wheel",
    (event) => {
      // A pinch on a touchpad comes as a wheel with Ctrl, in small turns.
      const turn = event.deltaY * (event.deltaMode ? 30 : event.ctrlKey ? 4 : 1);
      const scrolls = event.timeStamp - scrolled < SCROLLING || (turn > 0 && !level());
      if (scrolls && !event.ctrlKey) return;
      event.preventDefault();
      move(clamp(-turn / WHEEL, -1, 1), [event.clientX, event.clientY]);
    },
    { passive: false },
  );
  canvas.addEventListener("keydown", (event) => {
    const [[dx, dy], halvings] = [ARROWS[event.key] ?? [0, 0], ZOOM_KEYS[event.key] ?? 0];
    if (!(dx || dy || halvings) || event.ctrlKey || event.metaKey) return;
    event.preventDefault();
    const [x, y] = middle();
    move(halvings, [x, y], [x - PAN * dx, y - PAN * dy]);
  });

  canvas.style.minWidth = "0";
  player.refreshers.push(() => {
    // While all of the map is in sight, one finger scrolls the page.
    canvas.style.touchAction = level() || isDrawing() ? "none" : "pan-y";
    const [{ scale }, shown] = [find("Zoom"), surface.width / surface.size[0]];
    if (shown && player.values.item(scale) !== shown) player.set(player.nameOf(scale), shown);
  });
}

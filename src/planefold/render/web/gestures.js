/** Pointer, touch and keyboard on a panel. A gesture only ever sets a control. */

import { clamp } from "./operations.js";

/** In pixels: how near counts as on a point, and how far a click may stray. */
const [REACH, FINGER, STRAY] = [9, 36, 4];
/** @type {Record<string, number[]>} */
const ARROWS = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] };

/**
 * @param {import("./player.js").Player} player
 * @param {number} place the panel's position in the scene
 */
export function listen(player, place) {
  const { canvas } = player.surfaces[place];
  /** The scene may be replaced in mid-drag, so it is looked up afresh each time. */
  const find = (/** @type {string} */ kind, click = false) =>
    player.scene.panels[place].gestures.find((g) => g.kind === kind && !!g.click === click);
  const read = (/** @type {number} */ id) => player.values.get(id).data;
  /** @type {{start: number[], last: number[]} | undefined} */
  let held;

  /** @type {(gesture: Setter, x: number, y: number) => number} */
  const nearest = (gesture, x, y) => {
    const [xy, { toClient }] = [read(gesture.xy), player.mapping(place)];
    let [best, least] = [-1, REACH];
    for (let i = 0; 2 * i < xy.length; i++) {
      const [u, v] = toClient(xy[2 * i], xy[2 * i + 1]);
      const distance = Math.hypot(u - x, v - y);
      if (distance < least) [best, least] = [i, distance];
    }
    return best;
  };

  /** @type {(x: number, y: number, dx: number, dy: number) => void} */
  const move = (x, y, dx, dy) => {
    const [drag, turn] = [find("Drag"), find("Turn")];
    if (drag) player.apply(drag, player.mapping(place).toWindow(x, y));
    if (turn) {
      const [around, tilt] = read(turn.control);
      player.apply(turn, [around + dx / 110, clamp(tilt + dy / 110, -1.5, 1.5)]);
    }
  };

  /** @type {(x: number, y: number) => void} */
  const hover = (x, y) => {
    const gesture = find("Nearest");
    if (gesture) player.apply(gesture, nearest(gesture, x, y));
  };

  const handle = () => {
    const drag = find("Drag");
    const [x, y] = drag ? read(drag.at) : [Number.NaN, Number.NaN];
    return player.mapping(place).toClient(x, y);
  };

  canvas.addEventListener("pointerdown", ({ clientX: x, clientY: y, pointerId, pointerType }) => {
    canvas.setPointerCapture(pointerId);
    held = { start: [x, y], last: [x, y] };
    if (pointerType === "mouse") move(x, y, 0, 0);
  });
  canvas.addEventListener("pointermove", ({ clientX: x, clientY: y }) => {
    hover(held ? Number.NaN : x, y);
    if (!held) return;
    move(x, y, x - held.last[0], y - held.last[1]);
    held.last = [x, y];
  });
  canvas.addEventListener("pointerup", ({ clientX: x, clientY: y }) => {
    if (held && Math.hypot(x - held.start[0], y - held.start[1]) < STRAY) {
      const gesture = find("Nearest", true);
      const index = gesture ? nearest(gesture, x, y) : -1;
      if (gesture && index >= 0) player.apply(gesture, index);
      else move(x, y, 0, 0);
      hover(x, y);
    }
    held = undefined;
  });
  canvas.addEventListener("pointercancel", () => {
    held = undefined;
  });
  canvas.addEventListener("pointerleave", ({ pointerType }) => {
    if (pointerType === "mouse") hover(Number.NaN, 0);
  });
  // A finger on the handle drags it; anywhere else it may scroll the page.
  canvas.addEventListener(
    "touchstart",
    (event) => {
      const [[x, y], { clientX, clientY }] = [handle(), event.touches[0]];
      if (Math.hypot(clientX - x, clientY - y) < FINGER) event.preventDefault();
    },
    { passive: false },
  );
  canvas.addEventListener("keydown", (event) => {
    if (!ARROWS[event.key]) return;
    event.preventDefault();
    const [dx, dy] = ARROWS[event.key].map((step) => step * (event.shiftKey ? 30 : 6));
    const [x, y] = handle();
    move(x + dx, y + dy, dx, dy);
  });

  if (find("Drag") || find("Turn")) {
    canvas.tabIndex = 0;
    canvas.style.cursor = find("Drag") ? "crosshair" : "grab";
  }
}

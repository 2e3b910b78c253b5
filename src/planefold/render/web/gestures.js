/** Pointer, touch and keyboard on a panel. A gesture only ever sets a control. */

import { ARROWS, explore } from "./map.js";
import { clamp } from "./numbers.js";

/** In pixels: how near a finger is on the handle, and how far a click or a tap may stray. */
const [FINGER, STRAY, TAP] = [26, 4, 10];

/**
 * @param {Player} player
 * @param {number} place the panel's position in the scene
 */
export function listen(player, place) {
  const { canvas } = player.surfaces[place];
  /** The scene may be replaced in mid-drag, so it is looked up afresh each time. */
  const find = (/** @type {string} */ kind, click = false) =>
    player.scene.panels[place].gestures.find((g) => g.kind === kind && !!g.click === click);
  const read = (/** @type {number} */ id) => player.values.get(id).data;
  /** A press that `moves` nothing may yet be a tap. @type {{start: number[], last: number[], moves: boolean} | undefined} */
  let held;

  /** @type {(gesture: Setter, x: number, y: number) => number} */
  const nearest = (gesture, x, y) => {
    const [xy, { toClient }] = [read(gesture.xy), player.mapping(place)];
    const zoom = canvas.clientWidth / player.scene.panels[place].size[0];
    let [best, least] = [-1, gesture.reach * Math.max(zoom, 1)];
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

  /** @type {(x: number, y: number) => boolean} */
  const onHandle = (x, y) => Math.hypot(x - handle()[0], y - handle()[1]) < FINGER;

  canvas.addEventListener("pointerdown", ({ clientX: x, clientY: y, pointerId, pointerType }) => {
    canvas.setPointerCapture(pointerId);
    // A finger that is not on the handle is most likely scrolling, where the page lets it.
    const moves =
      pointerType === "mouse" || onHandle(x, y) || getComputedStyle(canvas).touchAction === "none";
    held = { start: [x, y], last: [x, y], moves };
    if (pointerType === "mouse") move(x, y, 0, 0);
  });
  canvas.addEventListener("pointermove", ({ clientX: x, clientY: y }) => {
    hover(held ? Number.NaN : x, y);
    if (!held) {
      const click = find("Nearest", true);
      canvas.style.cursor = click && nearest(click, x, y) >= 0 ? "pointer" : cursor;
      return;
    }
    const sideways = Math.abs(x - held.start[0]) > TAP + 2 * Math.abs(y - held.start[1]);
    held.moves ||= sideways && !!find("Turn");
    if (held.moves) move(x, y, x - held.last[0], y - held.last[1]);
    held.last = [x, y];
  });
  canvas.addEventListener("pointerup", ({ clientX: x, clientY: y }) => {
    if (held && Math.hypot(x - held.start[0], y - held.start[1]) < (held.moves ? STRAY : TAP)) {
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
      if (onHandle(event.touches[0].clientX, event.touches[0].clientY)) event.preventDefault();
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

  if (find("Zoom")) explore(player, place);
  const cursor = find("Drag") ? "crosshair" : find("Turn") || find("Zoom") ? "grab" : "";
  canvas.style.cursor = cursor;
  canvas.classList.toggle("pf-turns", !!find("Turn"));
  if (cursor) canvas.tabIndex = 0;
}

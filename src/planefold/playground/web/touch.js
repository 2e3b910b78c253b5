/** Keeps a finger that only means to scroll from moving the slider that it lands on. */

/** How far a finger must go along a slider to be dragging it, in pixels. */
const SLOP = 6;

/**
 * A browser moves a slider as soon as it is touched. This holds the move back until the finger
 * goes sideways or lifts, and drops it if the page scrolls instead.
 * @param {HTMLElement} root
 */
export function letScrollsPass(root) {
  /** @type {{slider: HTMLInputElement, x: number, y: number, was: string, asked: string} | undefined} */
  let touch;
  /** @type {(type: string, hear: (event: any) => void) => void} */
  const first = (type, hear) => root.addEventListener(type, hear, true);
  /** @param {string[]} types */
  const accept = (...types) => {
    const held = touch;
    touch = undefined;
    if (!held || held.asked === held.was) return;
    held.slider.value = held.asked;
    for (const type of types) held.slider.dispatchEvent(new Event(type, { bubbles: true }));
  };
  first("pointerdown", ({ target: slider, pointerType, clientX: x, clientY: y }) => {
    const { type, value } = slider;
    const waits = pointerType === "touch" && type === "range";
    touch = waits ? { slider, x, y, was: value, asked: value } : undefined;
  });
  first("pointermove", ({ clientX, clientY }) => {
    if (touch && Math.abs(clientX - touch.x) > Math.max(SLOP, Math.abs(clientY - touch.y)))
      accept("input");
  });
  first("pointerup", () => accept("input", "change"));
  first("keydown", () => {
    touch = undefined;
  });
  for (const type of ["input", "change"]) {
    first(type, (event) => {
      if (!touch || event.target !== touch.slider) return;
      event.stopPropagation();
      if (type === "input") touch.asked = touch.slider.value;
      touch.slider.value = touch.was;
    });
  }
}

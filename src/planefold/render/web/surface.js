/** One canvas that shows viewports of marks, sharp at any size, repainting only what changed. */

import { clamp } from "./numbers.js";
import { PAINTERS } from "./paint.js";

/** A mark with this many numbers is kept as a bitmap for as long as it stays the same. */
const HEAVY = 300;
/** No text is smaller than so many CSS pixels. */
const SMALLEST_TEXT = 11;

export class Surface {
  /** @param {number[]} size in the scene's pixels */
  constructor(size) {
    this.size = size;
    this.canvas = document.createElement("canvas");
    this.canvas.style.aspectRatio = `${size[0]} / ${size[1]}`;
    /** What each mark was last painted from. @type {{inputs: unknown[], bitmap?: HTMLCanvasElement}[]} */
    this.painted = [];
    this.width = 0;
    this.repaint = () => {};
  }

  /**
   * @param {Viewport[]} viewports
   * @param {Evaluator} values
   * @param {string} theme
   */
  paint(viewports, values, theme) {
    const { canvas, size } = this;
    const width = Math.round(this.width * devicePixelRatio);
    if (!width) return;
    this.repaint = () => {
      this.painted = [];
      this.paint(viewports, values, theme);
    };
    const jobs = viewports.flatMap((viewport) =>
      viewport.marks.map((mark) => {
        const bound = Object.entries(mark.columns).map(([key, id]) => [key, values.get(id)]);
        const window = values.get(viewport.window);
        const inputs = [width, theme, window, ...bound.map(([, value]) => value)];
        return { viewport, mark, window, inputs, columns: Object.fromEntries(bound) };
      }),
    );
    const same = jobs.map(({ inputs }, i) =>
      inputs.every((x, k) => x === this.painted[i]?.inputs[k]),
    );
    if (same.every(Boolean) && jobs.length === this.painted.length) return;

    if (canvas.width !== width || !this.painted.length) {
      Object.assign(canvas, { width, height: Math.round((width * size[1]) / size[0]) });
    }
    const context = /** @type {CanvasRenderingContext2D} */ (canvas.getContext("2d"));
    context.clearRect(0, 0, canvas.width, canvas.height);
    this.painted = jobs.map(({ viewport, mark, window, inputs, columns }, i) => {
      const draw = (/** @type {HTMLCanvasElement} */ target) =>
        PAINTERS[mark.kind](this.brush(target, viewport.box, window.data, theme), columns);
      let bitmap = same[i] ? this.painted[i].bitmap : undefined;
      if (same[i] && !bitmap && columns.xy?.data.length > HEAVY) {
        bitmap = Object.assign(document.createElement("canvas"), { width, height: canvas.height });
        draw(bitmap);
      }
      context.save();
      if (bitmap) context.drawImage(bitmap, 0, 0);
      else draw(canvas);
      context.restore();
      return { inputs, bitmap };
    });
  }

  /**
   * @param {HTMLCanvasElement} target
   * @param {number[]} box
   * @param {number[]} window
   * @param {string} theme
   * @returns {import("./paint.js").Brush}
   */
  brush(target, box, window, theme) {
    const context = /** @type {CanvasRenderingContext2D} */ (target.getContext("2d"));
    const zoom = target.width / this.size[0];
    const { x, y, across, down } = projection(box, window, [0, this.size[1] * zoom], zoom);
    // A clip on whole pixels needs no mask, which makes every draw inside it cheaper.
    const [left, right, top, bottom] = [...across, ...down].map(Math.round);
    context.beginPath();
    context.rect(left, top, right - left, bottom - top);
    context.clip();
    context.lineJoin = "round";
    return {
      context,
      across,
      smallest: SMALLEST_TEXT * devicePixelRatio,
      colours: LOOK.palettes[theme],
      x,
      y,
      // Words and markers grow and shrink more slowly than the space between them.
      scale: zoom / Math.max(0.78, this.width / this.size[0] / LOOK.text) ** 0.4,
      zoom,
      repaint: () => this.repaint(),
    };
  }
}

/**
 * Between a window and the pixels of a picture whose lower left is at `corner`, with `zoom` of them
 * to each of the scene's. `across` and `down` are where the window's box starts and ends.
 * @param {number[]} box
 * @param {number[]} window
 * @param {number[]} corner
 * @param {number} zoom
 */
export function projection(box, [x0, x1, y0, y1], corner, zoom) {
  const [left, wide] = [corner[0] + box[0] * zoom, (box[1] - box[0]) * zoom];
  const [bottom, tall] = [corner[1] - box[2] * zoom, (box[3] - box[2]) * zoom];
  const x = (/** @type {number} */ u) => left + ((u - x0) / (x1 - x0)) * wide;
  const y = (/** @type {number} */ v) => bottom - ((v - y0) / (y1 - y0)) * tall;
  /** @type {(...pixel: number[]) => number[]} */
  const placeAt = (u, v) => [
    x0 + ((u - left) / wide) * (x1 - x0),
    y0 + ((bottom - v) / tall) * (y1 - y0),
  ];
  return {
    x,
    y,
    placeAt,
    across: [left, left + wide],
    down: [bottom - tall, bottom],
    /** @type {(...place: number[]) => number[]} */
    toClient: (u, v) => [x(u), y(v)],
    /** Places outside the window come back on its edge. @type {(...pixel: number[]) => number[]} */
    toWindow: (u, v) => placeAt(clamp(u, left, left + wide), clamp(v, bottom - tall, bottom)),
  };
}

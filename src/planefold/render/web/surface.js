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
   * @param {import("./formula.js").Evaluator} values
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
  brush(target, box, [x0, x1, y0, y1], theme) {
    const context = /** @type {CanvasRenderingContext2D} */ (target.getContext("2d"));
    const zoom = target.width / this.size[0];
    const [left, wide] = [box[0] * zoom, (box[1] - box[0]) * zoom];
    const [bottom, tall] = [(this.size[1] - box[2]) * zoom, (box[3] - box[2]) * zoom];
    context.beginPath();
    context.rect(...pixelBox(left, bottom - tall, wide, tall));
    context.clip();
    context.lineJoin = "round";
    return {
      context,
      palette: PIXELS[theme],
      across: [left, left + wide],
      smallest: SMALLEST_TEXT * devicePixelRatio,
      colours: COLOURS[theme],
      x: (x) => left + ((x - x0) / (x1 - x0)) * wide,
      y: (y) => bottom - ((y - y0) / (y1 - y0)) * tall,
      // Words and markers grow and shrink more slowly than the space between them.
      scale: zoom / Math.max(0.78, this.width / this.size[0] / LOOK.text) ** 0.4,
      zoom,
      repaint: () => this.repaint(),
    };
  }

  /**
   * A place in a viewport's window as pixels of the browser's viewport.
   * @param {Viewport} viewport
   * @param {number[]} window
   */
  mapping({ box }, [x0, x1, y0, y1]) {
    const { left, bottom, width } = this.canvas.getBoundingClientRect();
    const zoom = width / this.size[0];
    const [ox, oy] = [left + box[0] * zoom, bottom - box[2] * zoom];
    const [wide, tall] = [(box[1] - box[0]) * zoom, (box[3] - box[2]) * zoom];
    return {
      /** @type {(x: number, y: number) => number[]} */
      toClient: (x, y) => [ox + ((x - x0) / (x1 - x0)) * wide, oy - ((y - y0) / (y1 - y0)) * tall],
      /** Places outside the window come back on its edge. @type {(x: number, y: number) => number[]} */
      toWindow: (x, y) => [
        x0 + clamp((x - ox) / wide, 0, 1) * (x1 - x0),
        y0 + clamp((oy - y) / tall, 0, 1) * (y1 - y0),
      ],
    };
  }
}

/**
 * A clip on whole pixels needs no mask, which makes every draw inside it cheaper.
 * @type {(...edges: number[]) => [number, number, number, number]}
 */
const pixelBox = (...edges) => /** @type {any} */ (edges.map(Math.round));

const COLOURS = Object.fromEntries(
  Object.entries(LOOK.palettes).map(([theme, rows]) => [theme, rows.map((rgb) => `rgb(${rgb})`)]),
);
const PIXELS = Object.fromEntries(
  Object.entries(LOOK.palettes).map(([theme, rows]) => [
    theme,
    Uint32Array.from(rows, ([red, green, blue]) => red | (green << 8) | (blue << 16)),
  ]),
);

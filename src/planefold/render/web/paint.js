/** The drawing calls, on a canvas, mirroring `render/painter.py`. */

const [NONE, PAPER] = [0, 1];
/** As in `render/painter.py`. */
const [PIXELATED, HALO] = [16, 0.25];
/** Smoothing reads past a thumbnail's edge, which shows its neighbour once it is so enlarged. */
const LARGE = 4;

/** Where an Image mark's pixels wait to be stretched. */
const SCRATCH = /** @type {OffscreenCanvasRenderingContext2D} */ (
  new OffscreenCanvas(1, 1).getContext("2d")
);

/** The decoded picture of each sheet that `render/storage.py` made. @type {WeakMap<string[], HTMLImageElement>} */
const SHEETS = new WeakMap();

/**
 * Where and how to paint. `x` and `y` take the window's coordinates to the canvas's.
 * @typedef {object} Brush
 * @property {CanvasRenderingContext2D} context
 * @property {string[]} colours
 * @property {number[]} across where the clip starts and ends
 * @property {number} smallest the least size of text
 * @property {(x: number) => number} x
 * @property {(y: number) => number} y
 * @property {number} scale canvas pixels to a pixel of the scene, for sizes and widths
 * @property {number} zoom the same for distances, which thumbnails follow so that a grid of them holds
 * @property {() => void} repaint asks to be painted again
 */

/** @typedef {Record<string, Value>} Columns */

/** @type {(column: Value, i: number) => any} */
const item = ({ data }, i) => data[data.length === 1 ? 0 : i];

/**
 * Fill and stroke the current path as item `i` of the mark.
 * @param {Brush} brush
 * @param {Columns} mark
 * @param {number} i
 */
function ink({ context, colours, scale }, mark, i) {
  const [fill, stroke, alpha] = [item(mark.fill, i), item(mark.stroke, i), item(mark.alpha, i)];
  if (fill !== NONE) {
    context.globalAlpha = Math.min(alpha * item(mark.tint, i), 1);
    context.fillStyle = colours[fill];
    context.fill();
  }
  if (stroke !== NONE && item(mark.width, i) > 0) {
    context.globalAlpha = Math.min(alpha, 1);
    context.strokeStyle = colours[stroke];
    context.lineWidth = item(mark.width, i) * scale;
    context.stroke();
  }
}

/**
 * A sheet's picture, which may still be loading, and where in it one thumbnail lies.
 * @type {(images: any, index: number) => [HTMLImageElement, number, number, number, number]}
 */
function inSheet(images, index) {
  const { data, across, cell, sides } = images;
  const sheet = SHEETS.get(data) ?? Object.assign(new Image(), { src: data[0] });
  SHEETS.set(data, sheet);
  const [left, top] = [(index % across) * cell[0], Math.floor(index / across) * cell[1]];
  return [sheet, left, top, sides[0], sides[1]];
}

/**
 * One thumbnail as an element.
 * @type {(images: Value, index: number) => HTMLCanvasElement}
 */
export function thumbnailOf(images, index) {
  const source = inSheet(images, index);
  const [sheet, , , width, height] = source;
  const canvas = Object.assign(document.createElement("canvas"), { width, height, role: "img" });
  canvas.ariaLabel = "the row's picture";
  if (Math.max(width, height) <= PIXELATED) canvas.style.imageRendering = "pixelated";
  const draw = () => canvas.getContext("2d")?.drawImage(...source, 0, 0, width, height);
  if (sheet.complete) draw();
  else sheet.addEventListener("load", draw);
  return canvas;
}

/** @type {Record<string, (brush: Brush, mark: Columns) => void>} */
export const PAINTERS = {
  Points(brush, mark) {
    const [{ context, scale }, xy] = [brush, mark.xy.data];
    for (let i = 0; 2 * i < xy.length; i++) {
      if (!(item(mark.alpha, i) > 0)) continue;
      const x = brush.x(xy[2 * i]);
      const y = brush.y(xy[2 * i + 1]);
      const size = item(mark.size, i) * scale;
      const shape = item(mark.shape, i);
      context.beginPath();
      if (shape === 0) context.arc(x, y, size / 2, 0, 2 * Math.PI);
      else for (const [u, v] of LOOK.shapes[shape]) context.lineTo(x + u * size, y - v * size);
      context.closePath();
      ink(brush, mark, i);
    }
  },

  Paths(brush, mark) {
    const { context } = brush;
    const { shape, data } = mark.xy;
    for (let i = 0; i < shape[0]; i++) {
      if (!(item(mark.alpha, i) > 0)) continue;
      context.beginPath();
      for (let k = 2 * i * shape[1], down = false; k < 2 * (i + 1) * shape[1]; k += 2) {
        const [x, y] = [brush.x(data[k]), brush.y(data[k + 1])];
        const seen = Number.isFinite(x + y);
        if (seen && down) context.lineTo(x, y);
        else if (seen) context.moveTo(x, y);
        down = seen;
      }
      const dash = item(mark.dash, i) * brush.scale;
      context.setLineDash(dash ? [dash] : []);
      context.lineCap = dash ? "butt" : "round";
      ink(brush, mark, i);
    }
  },

  Image({ context, colours, x, y }, { colour, extent, alpha }) {
    const [height, width] = colour.shape;
    if (!colour.data.length || (alpha.data.length === 1 && !(alpha.data[0] > 0))) return;
    const image = new ImageData(width, height);
    const pixels = new DataView(image.data.buffer);
    const palette = colours.map((hex) => Number.parseInt(hex.slice(1), 16) << 8);
    for (let i = 0; i < colour.data.length; i++) {
      const opacity = Math.round(255 * Math.max(0, Math.min(item(alpha, i), 1)));
      if (colour.data[i] > NONE) pixels.setInt32(4 * i, palette[colour.data[i]] | opacity);
    }
    const source = SCRATCH.canvas;
    if (source.width !== width || source.height !== height)
      Object.assign(source, { width, height });
    SCRATCH.putImageData(image, 0, 0);
    const [x0, x1, y0, y1] = extent.data;
    context.transform(x(x1) - x(x0), 0, 0, y(y1) - y(y0), x(x0), y(y0));
    context.drawImage(source, 0, 0, 1, 1);
  },

  Thumbnails({ context, colours, scale, zoom, x, y, repaint }, mark) {
    const [sheet, , , ...sides] = inSheet(mark.images, 0);
    if (!sheet.complete) return sheet.addEventListener("load", repaint);
    const [xy, longer] = [mark.xy.data, Math.max(...sides)];
    context.imageSmoothingEnabled = longer > PIXELATED;
    context.imageSmoothingQuality = "high";
    for (let i = 0; 2 * i < xy.length; i++) {
      const [index, alpha] = [item(mark.index, i), item(mark.alpha, i)];
      if (!(index >= 0 && alpha > 0)) continue;
      const enlarged = (item(mark.size, i) * zoom) / longer;
      const [wide, tall] = [sides[0] * enlarged, sides[1] * enlarged];
      const [left, top] = [x(xy[2 * i]) - wide / 2, y(xy[2 * i + 1]) - tall / 2];
      context.globalAlpha = Math.min(alpha, 1);
      if (enlarged > LARGE)
        context.drawImage(thumbnailOf(mark.images, index), left, top, wide, tall);
      else context.drawImage(...inSheet(mark.images, index), left, top, wide, tall);
      if (item(mark.stroke, i) === NONE || !(item(mark.width, i) > 0)) continue;
      context.strokeStyle = colours[item(mark.stroke, i)];
      context.lineWidth = item(mark.width, i) * scale;
      context.strokeRect(left, top, wide, tall);
    }
  },

  Text({ context, colours, scale, smallest, across, x, y }, mark) {
    const xy = mark.xy.data;
    for (let i = 0; 2 * i < xy.length; i++) {
      const [text, alpha] = [item(mark.text, i), Math.min(item(mark.alpha, i), 1)];
      const size = Math.max(item(mark.size, i) * scale, smallest);
      const k = (2 * i) % mark.offset.data.length;
      const left = x(xy[2 * i]) + mark.offset.data[k] * scale;
      const top = y(xy[2 * i + 1]) - mark.offset.data[k + 1] * scale;
      if (!text || !(alpha > 0) || !Number.isFinite(left + top)) continue;
      context.font = `${item(mark.bold, i) ? 600 : 400} ${size}px ${LOOK.font}`;
      context.setTransform(1, 0, 0, 1, left, top);
      context.rotate((-item(mark.angle, i) * Math.PI) / 180);
      let length = context.measureText(text).width;
      let start = -item(mark.align, i) * length;
      if (!item(mark.angle, i) && left >= across[0] && left <= across[1]) {
        // Text has a least size, so in a small panel it slides and narrows to stay whole.
        length = Math.min(length, across[1] - across[0]);
        start = Math.max(across[0] - left, Math.min(start, across[1] - left - length));
      }
      if (item(mark.halo, i)) {
        context.globalAlpha = 0.85 * alpha;
        context.strokeStyle = colours[PAPER];
        context.lineWidth = HALO * size;
        context.strokeText(text, start, 0.35 * size, length);
      }
      context.globalAlpha = alpha;
      context.fillStyle = colours[item(mark.colour, i)];
      context.fillText(text, start, 0.35 * size, length);
    }
  },
};

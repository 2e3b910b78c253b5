/** The operations that formulas are made of, mirroring `scene/operations.py`. */

/** @param {number[]} shape */
const sizeOf = (shape) => shape.reduce((a, b) => a * b, 1);

/**
 * An empty array for numbers, or for text.
 * @param {number[]} shape
 * @returns {Value}
 */
function blank(shape, text = false) {
  return { shape, data: text ? new Array(sizeOf(shape)) : new Float64Array(sizeOf(shape)) };
}

/** @param {Value} a */
const isText = (a) => Array.isArray(a.data);

/**
 * The sizes before, along and after an axis.
 * @param {number[]} shape
 * @param {number} axis
 */
const about = (shape, axis) => [
  sizeOf(shape.slice(0, axis)),
  shape[axis],
  sizeOf(shape.slice(axis + 1)),
];

/** @param {number[]} shape */
const stridesOf = (shape) => shape.map((n, axis) => (n === 1 ? 0 : sizeOf(shape.slice(axis + 1))));

/**
 * Read `a` in the given shape, stepping through it by the given strides.
 * @param {Value} a
 * @param {number[]} shape
 * @param {number[]} strides
 */
function restride(a, shape, strides) {
  const out = blank(shape, isText(a));
  const last = shape.length - 1;
  let written = 0;
  /** @type {(axis: number, start: number) => void} */
  const walk = (axis, start) => {
    const count = shape[axis];
    const step = strides[axis];
    if (axis < last) for (let i = 0; i < count; i++) walk(axis + 1, start + i * step);
    else for (let i = 0; i < count; i++) out.data[written++] = a.data[start + i * step];
  };
  walk(0, 0);
  return out;
}

/** @param {(...items: any[]) => any} f */
function elementwise(f, givesText = false) {
  return (/** @type {Value[]} */ args) => {
    const rank = Math.max(...args.map((a) => a.shape.length));
    const shapes = args.map((a) => [...Array(rank - a.shape.length).fill(1), ...a.shape]);
    const shape = shapes[0].map((_, axis) => shapes.find((s) => s[axis] !== 1)?.[axis] ?? 1);
    const out = blank(shape, givesText || isText(args[args.length - 1]));
    const count = out.data.length;
    const [a, b = a, c = a] = args.map((arg, i) =>
      arg.data.length === count || arg.data.length === 1
        ? arg.data
        : restride(arg, shape, stridesOf(shapes[i])).data,
    );
    const [p, q, r] = [a, b, c].map((data) => (data.length === 1 ? 0 : 1));
    for (let i = 0; i < count; i++) out.data[i] = f(a[i * p], b[i * q], c[i * r]);
    return out;
  };
}

/** @param {(data: Float64Array, start: number, count: number, step: number) => number} f */
function reduction(f) {
  return (/** @type {Value[]} */ [a], /** @type {{axis: number}} */ { axis }) => {
    const [before, along, after] = about(a.shape, axis);
    const out = blank(a.shape.filter((_, i) => i !== axis));
    for (let i = 0; i < before; i++) {
      for (let k = 0; k < after; k++) {
        out.data[i * after + k] = f(a.data, i * along * after + k, along, after);
      }
    }
    return out;
  };
}

/**
 * The first largest (sign 1) or smallest (sign -1) item, or its position. NaN wins, as in NumPy.
 * @param {number} sign
 * @param {boolean} position
 */
function extreme(sign, position) {
  return reduction((data, start, count, step) => {
    let best = 0;
    for (let i = 1; i < count && !Number.isNaN(data[start + best * step]); i++) {
      if (!(sign * data[start + i * step] <= sign * data[start + best * step])) best = i;
    }
    return position ? best : data[start + best * step];
  });
}

/**
 * @param {Value} a
 * @param {Value} index
 * @param {number} axis
 */
function take(a, index, axis) {
  const [before, along, after] = about(a.shape, axis);
  const shape = [...a.shape.slice(0, axis), ...index.shape, ...a.shape.slice(axis + 1)];
  const out = blank(shape, isText(a));
  let written = 0;
  for (let i = 0; i < before; i++) {
    for (const j of index.data) {
      const start = (i * along + clamp(Math.floor(j) || 0, 0, along - 1)) * after;
      for (let k = 0; k < after; k++) out.data[written++] = a.data[start + k];
    }
  }
  return out;
}

/** @type {(x: number, low: number, high: number) => number} */
export const clamp = (x, low, high) => Math.min(Math.max(x, low), high);

/**
 * A series of positive terms, so it loses no digits.
 * @param {number} x
 */
function erf(x) {
  if (!(Math.abs(x) < 6)) return Math.sign(x);
  let sum = x;
  for (let n = 1, term = x; Math.abs(term) > 1e-17 * Math.abs(sum); n++) {
    term *= (2 * x * x) / (2 * n + 1);
    sum += term;
  }
  return (2 / Math.sqrt(Math.PI)) * Math.exp(-x * x) * sum;
}

/**
 * @param {number} x
 * @param {number} decimals
 */
function writeNumber(x, decimals) {
  if (!Number.isFinite(x) || !Number.isFinite(decimals)) return "";
  const sign = x < 0 ? "−" : "";
  const size = Math.abs(x);
  if (size >= 1e7 || (size && size < 1e-4 && decimals > 6)) {
    const digits = clamp(Math.trunc(decimals) + Math.floor(Math.log10(size)), 0, 12);
    return sign + (size * (1 + 1e-15)).toExponential(digits).replace("+", "");
  }
  const places = size || decimals <= 6 ? clamp(Math.trunc(decimals), 0, 12) : 0;
  const rounded = Math.floor(size * 10 ** places + 0.5);
  return (rounded ? sign : "") + (rounded / 10 ** places).toFixed(places);
}

const SAME_AS_MATH = /** @type {const} */ ([
  "exp",
  "log",
  "log10",
  "log1p",
  "tanh",
  "sin",
  "cos",
  "sqrt",
  "sign",
  "floor",
  "ceil",
]);

/** @type {Record<string, (args: Value[], options: any) => Value>} */
export const OPERATIONS = {
  ...Object.fromEntries(SAME_AS_MATH.map((name) => [name, elementwise(Math[name])])),
  add: elementwise((a, b) => a + b),
  subtract: elementwise((a, b) => a - b),
  multiply: elementwise((a, b) => a * b),
  divide: elementwise((a, b) => a / b),
  power: elementwise((a, b) => a ** b),
  maximum: elementwise((a, b) => Math.max(a, b)),
  minimum: elementwise((a, b) => Math.min(a, b)),
  hypot: elementwise((a, b) => Math.hypot(a, b)),
  arctan2: elementwise(Math.atan2),
  greater: elementwise((a, b) => +(a > b)),
  greater_equal: elementwise((a, b) => +(a >= b)),
  less: elementwise((a, b) => +(a < b)),
  less_equal: elementwise((a, b) => +(a <= b)),
  equal: elementwise((a, b) => +(a === b)),
  not_equal: elementwise((a, b) => +(a !== b)),
  negative: elementwise((a) => -a),
  absolute: elementwise(Math.abs),
  erf: elementwise(erf),
  where: elementwise((test, a, b) => (test !== 0 ? a : b)),
  number: elementwise(writeNumber, true),
  join: elementwise((a, b) => a + b),
  max: extreme(1, false),
  min: extreme(-1, false),
  argmax: extreme(1, true),
  argmin: extreme(-1, true),
  sum: reduction((data, start, count, step) => {
    let total = 0;
    for (let i = 0; i < count; i++) total += data[start + i * step];
    return total;
  }),
  matmul([a, b]) {
    const [inner, width = 1] = b.shape;
    const out = blank([...a.shape.slice(0, -1), ...b.shape.slice(1)]);
    const [x, y, z] = [a.data, b.data, out.data];
    for (let row = 0; row * width < z.length; row++) {
      for (let k = 0; k < inner; k++) {
        const factor = x[row * inner + k];
        for (let j = 0; j < width; j++) z[row * width + j] += factor * y[k * width + j];
      }
    }
    return out;
  },
  reshape([a], { shape }) {
    const free = a.data.length / -sizeOf(shape);
    return { shape: shape.map((/** @type {number} */ n) => (n < 0 ? free : n)), data: a.data };
  },
  transpose([a], /** @type {{axes: number[]}} */ { axes }) {
    const strides = stridesOf(a.shape);
    return restride(
      a,
      axes.map((i) => a.shape[i]),
      axes.map((i) => strides[i]),
    );
  },
  take: ([a, index], { axis }) => take(a, index, axis),
  slice([a], { axis, start, stop }) {
    const data = new Float64Array(Math.max(0, stop - start)).map((_, i) => start + i);
    return take(a, { shape: [data.length], data }, axis);
  },
  concatenate(parts, { axis }) {
    const along = parts.reduce((total, part) => total + part.shape[axis], 0);
    const out = blank(
      parts[0].shape.map((n, i) => (i === axis ? along : n)),
      isText(parts[0]),
    );
    const [before] = about(out.shape, axis);
    let written = 0;
    for (let i = 0; i < before; i++) {
      for (const { data } of parts) {
        const run = data.length / before;
        for (let k = 0; k < run; k++) out.data[written++] = data[i * run + k];
      }
    }
    return out;
  },
  argsort([a]) {
    const order = Array.from(a.data, (_, i) => i).sort((i, j) => a.data[i] - a.data[j]);
    return { shape: a.shape, data: Float64Array.from(order) };
  },
};

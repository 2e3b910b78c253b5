/**
 * The operations that formulas are made of, mirroring `scene/operations.py`.
 *
 * Given its arguments' shapes, each gives its result's shape, and code that fills the array `z`
 * from the arrays `a0`, `a1` and so on. One with no code shares its argument's items.
 */

import { loops, sizeOf, stridesOf, summed, swapped } from "./loops.js";

/** @typedef {{shape: number[], code?: string}} Plan */
/** @typedef {(shapes: number[][], options: any) => Plan} Operation */

/** @type {(item: (...operands: string[]) => string) => Operation} */
const elementwise = (item) => (shapes) => {
  const rank = Math.max(...shapes.map((shape) => shape.length));
  const shape = Array.from({ length: rank }, (_, axis) => {
    const lengths = new Set(shapes.map((each) => each[each.length - rank + axis] ?? 1));
    lengths.delete(1);
    if (lengths.size > 1) throw new RangeError(`Cannot broadcast ${shapes.join(" with ")}.`);
    return [...lengths][0] ?? 1;
  });
  const strides = [shape, ...shapes].map((each) => stridesOf(each, rank));
  const body = (/** @type {string[]} */ ...[z, ...at]) =>
    `z[${z}] = ${item(...at.map((place, k) => `a${k}[${place}]`))};`;
  return { shape, code: loops(shape, strides, body) };
};

/**
 * `reduce` writes code that sets `total` from `count` items along an axis.
 * @type {(reduce: (count: number, item: (k: string | number) => string) => string) => Operation}
 */
const reduction =
  (reduce) =>
  ([a], { axis }) => {
    const [shape, strides] = [swapped(a, axis), stridesOf(a)];
    const code = loops(shape, [stridesOf(shape), swapped(strides, axis)], (z, at) => {
      return `${reduce(a[axis], (k) => `a0[${at} + ${k} * ${strides[axis]}]`)} z[${z}] = total;`;
    });
    return { shape, code };
  };

/**
 * The first item that no other beats, or its position. NaN wins, as in NumPy.
 * @type {(beaten: "<=" | ">=", result: "best" | "place") => Operation}
 */
const extreme = (beaten, result) =>
  reduction(
    (count, item) => `let best = ${item(0)}, place = 0;
      for (let k = 1; k < ${count} && best === best; k++) {
        if (!(${item("k")} ${beaten} best)) { best = ${item("k")}; place = k; }
      }
      const total = ${result};`,
  );

/** @type {(shape: number[], strides: number[], start?: number) => Plan} */
const copied = (shape, strides, start = 0) => ({
  shape,
  code: loops(shape, [stridesOf(shape), strides], (z, at) => `z[${z}] = a0[${start} + ${at}];`),
});

/** @type {(names: Record<string, string>, write: (x: string, items: string[]) => string) => object} */
const each = (names, write) =>
  Object.fromEntries(
    Object.entries(names).map(([op, x]) => [op, elementwise((...items) => write(x, items))]),
  );

const SAME_AS_MATH = "exp log log10 log1p sin cos sqrt floor ceil hypot".split(" ");
const CALLS = {
  ...Object.fromEntries(SAME_AS_MATH.map((name) => [name, `Math.${name}`])),
  ...{ maximum: "Math.max", minimum: "Math.min", arctan2: "Math.atan2", absolute: "Math.abs" },
  ...{ sign: "0 + Math.sign", negative: "-" },
  ...{ tanh: "tanh", power: "power", erf: "erf" },
  ...{ number: "writeNumber", significant: "significant", percent: "percent", count: "thousands" },
};
const SIGNS = { add: "+", subtract: "-", multiply: "*", divide: "/", join: "+" };
const COMPARISONS = {
  ...{ greater: ">", greater_equal: ">=", less: "<", less_equal: "<=" },
  ...{ equal: "===", not_equal: "!==" },
};

/** @type {Record<string, Operation>} */
export const OPERATIONS = {
  ...each(CALLS, (name, items) => `${name}(${items})`),
  ...each(SIGNS, (sign, [a, b]) => `${a} ${sign} ${b}`),
  ...each(COMPARISONS, (sign, [a, b]) => `+(${a} ${sign} ${b})`),
  where: elementwise((test, a, b) => `${test} !== 0 ? ${a} : ${b}`),
  copy: elementwise((a) => a),
  settled: elementwise((a) => a),
  sum: reduction(summed),
  max: extreme("<=", "best"),
  min: extreme(">=", "best"),
  argmax: extreme("<=", "place"),
  argmin: extreme(">=", "place"),

  matmul([a, b]) {
    const [inner, width = 1] = b;
    if (inner !== a.at(-1)) throw new RangeError(`Cannot multiply ${a} by ${b}.`);
    const strides = [
      [width, 1],
      [inner, 0],
      [0, 1],
    ];
    const code = loops([sizeOf(a.slice(0, -1)), width], strides, (z, x, y) => {
      const term = (/** @type {string | number} */ k) =>
        `a0[${x} + ${k}] * a1[${y} + ${k} * ${width}]`;
      return `${summed(inner, term)} z[${z}] = total;`;
    });
    return { shape: [...a.slice(0, -1), ...b.slice(1)], code };
  },

  reshape([a], /** @type {{shape: number[]}} */ options) {
    const shape = options.shape.map((n) => (n < 0 ? sizeOf(a) / -sizeOf(options.shape) : n));
    if (sizeOf(shape.map(Math.floor)) !== sizeOf(a)) throw new RangeError(`Cannot reshape ${a}.`);
    return { shape };
  },

  expand_dims: ([a], { axis }) => ({ shape: [...a.slice(0, axis), 1, ...a.slice(axis)] }),

  transpose([a], /** @type {{axes: number[]}} */ { axes }) {
    const [shape, strides] = [a, stridesOf(a)].map((list) => axes.map((axis) => list[axis]));
    return copied(shape, strides);
  },

  slice([a], { axis, bounds }) {
    const [count, step, strides] = [a[axis], bounds[2] ?? 1, stridesOf(a)];
    const [first, last] = step > 0 ? [0, count] : [count - 1, -1];
    const [start, stop] = [first, last].map((open, k) => {
      const place = bounds[k] === null ? open : bounds[k] + (bounds[k] < 0 ? count : 0);
      return Math.min(Math.max(place, Math.min(first, last)), Math.max(first, last));
    });
    const shape = swapped(a, axis, Math.max(0, Math.ceil((stop - start) / step)));
    return copied(shape, swapped(strides, axis, strides[axis] * step), strides[axis] * start);
  },

  take([a, index], { axis, clip, text }) {
    const [shape, count, strides] = [swapped(a, axis, ...index), a[axis], stridesOf(a)];
    const still = (/** @type {number[]} */ list) => list.map(() => 0);
    const walks = [
      stridesOf(shape),
      swapped(strides, axis, ...still(index)),
      swapped(still(a), axis, ...stridesOf(index)),
    ];
    const code = loops(shape, walks, (z, at, k) => {
      const item = `a0[${at} + place * ${strides[axis]}]`;
      if (clip) return `const place = clipped(a1[${k}], ${count}); z[${z}] = ${item};`;
      return `const asked = a1[${k}] + (a1[${k}] < 0 ? ${count} : 0);
        const place = clipped(asked, ${count});
        z[${z}] = place === asked ? ${item} : ${text ? '""' : "NaN"};`;
    });
    return { shape, code };
  },

  concatenate(parts, { axis }) {
    const before = (/** @type {number} */ k) =>
      parts.slice(0, k).reduce((total, part) => total + part[axis], 0);
    const shape = swapped(parts[0], axis, before(parts.length));
    const strides = stridesOf(shape);
    const code = parts.map((part, k) =>
      loops(part, [strides, stridesOf(part)], (z, at) => {
        return `z[${before(k) * strides[axis]} + ${z}] = a${k}[${at}];`;
      }),
    );
    return { shape, code: code.join("\n") };
  },

  argsort([shape], { axis }) {
    const [count, strides] = [shape[axis], stridesOf(shape)];
    const code = loops(swapped(shape, axis), [swapped(strides, axis)], (start) => {
      const at = (/** @type {string} */ k) => `${start} + ${k} * ${strides[axis]}`;
      return `Array.from({ length: ${count} }, (_, k) => k)
        .sort((j, k) => compare(a0[${at("j")}], a0[${at("k")}]))
        .forEach((place, k) => { z[${at("k")}] = place; });`;
    });
    return { shape, code };
  },
};

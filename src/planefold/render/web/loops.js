/** Writes nested loops over arrays of known shape, as the text of JavaScript. */

/** @param {number[]} shape */
export const sizeOf = (shape) => shape.reduce((a, b) => a * b, 1);

/**
 * How far one step along each axis moves in a flat array, when it is broadcast to `rank` axes.
 * @param {number[]} shape
 */
export const stridesOf = (shape, rank = shape.length) => [
  ...Array(rank - shape.length).fill(0),
  ...shape.map((n, axis) => (n === 1 ? 0 : sizeOf(shape.slice(axis + 1)))),
];

/**
 * A list with the item at `axis` replaced by none, one or several others.
 * @type {(list: number[], axis: number, ...others: number[]) => number[]}
 */
export const swapped = (list, axis, ...others) => [
  ...list.slice(0, axis),
  ...others,
  ...list.slice(axis + 1),
];

/**
 * Visit every place of `shape`. `body` gets the position in each array that `strides` describes.
 * @param {number[]} shape
 * @param {number[][]} strides
 * @param {(...positions: string[]) => string} body
 */
export function loops(shape, strides, body) {
  /** Neighbouring axes become one where every array runs straight through both. */
  const axes = /** @type {{count: number, steps: number[]}[]} */ ([]);
  shape.forEach((count, axis) => {
    if (count === 1) return;
    const [steps, last] = [strides.map((each) => each[axis]), axes.at(-1)];
    if (last?.steps.every((step, k) => step === steps[k] * count)) {
      Object.assign(last, { count: last.count * count, steps });
    } else axes.push({ count, steps });
  });
  const heads = axes.map(({ count }, d) => `for (let i${d} = 0; i${d} < ${count}; i${d}++) `);
  const positions = strides.map((_, k) => {
    const terms = axes.map(({ steps }, d) => (steps[k] ? `i${d} * ${steps[k]}` : ""));
    return terms.filter(Boolean).join(" + ") || "0";
  });
  return `${heads.join("")}{ ${body(...positions)} }`;
}

/**
 * Add up `count` terms into `total`. A short sum is written out, which keeps it in registers.
 * @param {number} count
 * @param {(k: string | number) => string} term
 */
export function summed(count, term) {
  if (count > 16) return `let total = 0; for (let k = 0; k < ${count}; k++) total += ${term("k")};`;
  return `const total = ${[0, ...Array.from({ length: count }, (_, k) => term(k))].join(" + ")};`;
}

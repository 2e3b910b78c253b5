/** Functions of single numbers that JavaScript lacks, or has otherwise than NumPy. */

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

/** What the code of an operation can call. */
export const FUNCTIONS = {
  erf,
  writeNumber,
  /** Twice as quick as `Math.tanh`, which takes over where this would lose digits. */
  tanh: (/** @type {number} */ x) =>
    Math.abs(x) < 0.01 ? Math.tanh(x) : 1 - 2 / (Math.exp(2 * x) + 1),
  /** @type {(x: number, y: number) => number} */
  power: (x, y) => (x === 1 || (x === -1 && Math.abs(y) === Infinity) ? 1 : x ** y),
  /** @type {(index: number, count: number) => number} */
  clipped: (index, count) => (index > 0 ? (index < count ? index | 0 : count - 1) : 0),
  /** NaN comes last. @type {(x: number, y: number) => number} */
  compare: (x, y) => x - y || +Number.isNaN(x) - +Number.isNaN(y),
};

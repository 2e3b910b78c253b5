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

/** As `planefold.numerals.write_number`. @type {(x: number, decimals: number) => string} */
export function writeNumber(x, decimals) {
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

/** As `planefold.numerals.amount`. @type {(x: number, digits: number) => string} */
const significant = (x, digits) =>
  writeNumber(x, x && digits - 1 - Math.floor(Math.log10(Math.abs(x)) + 1e-9));

/** As `planefold.numerals.percent`. @param {number} share */
export function percent(share) {
  if (share >= 0.95 && share < 1) return `${+writeNumber(Math.min(100 * share, 99.9), 1)}%`;
  return share > 0 && share < 0.005 ? "under 1%" : `${writeNumber(100 * share, 0)}%`;
}

/** @param {number} count */
export const thousands = (count) => (Math.round(count) + 0).toLocaleString("en");

/** What the code of an operation can call. */
export const FUNCTIONS = {
  erf,
  writeNumber,
  significant,
  percent,
  thousands,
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

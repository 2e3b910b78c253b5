/** A table's cells as text: to show, to search and to download. */

import { percent, writeNumber } from "./numbers.js";

/** A spreadsheet runs a cell that starts like a formula, unless it is only a number. */
const FORMULA = /^([ \t\r\n]*[-=+@－＝＋＠]|[\t\r])/;
const SIGNED_NUMBER = /^ *[-+][.,]?\d[\d.,]*(e[-+]?\d+)?%? *$/i;

/**
 * As `TableColumn.written`.
 * @type {(column: TableColumn, value: any) => string}
 */
export function cellText({ labels, decimals, percent: isShare }, value) {
  if (typeof value === "string") return value;
  if (Number.isNaN(value)) return "";
  if (labels.length) return labels[value];
  if (isShare) return percent(value);
  if (decimals !== undefined) return writeNumber(value, decimals);
  const short = Number.isInteger(value) || Math.abs(value) >= 1e5;
  return String(short ? Math.round(value) : +value.toPrecision(6)).replace(/^-/, "−");
}

/**
 * What a search compares: no case, and one kind of minus and of space.
 * @param {string} text
 */
export const searchable = (text) => text.toLowerCase().replaceAll("−", "-").replaceAll("_", " ");

/** @param {string} text */
export const wordsOf = (text) => searchable(text).split(/\s+/).filter(Boolean);

/**
 * Words with the columns to look in, where "state NJ" looks for NJ in state alone.
 * @type {(words: string[], columns: TableColumn[]) => [string, TableColumn[]][]}
 */
export function byColumn(words, columns) {
  if (!words.length) return [];
  const lengths = columns
    .map(({ name }) => wordsOf(name))
    .map((name) => (name.every((word, i) => word === words[i] && words[i + 1]) ? name.length : 0));
  const longest = Math.max(...lengths);
  const named = columns.filter((_, k) => lengths[k] === longest);
  return [[words[longest], named], ...byColumn(words.slice(longest + 1), columns)];
}

/** Each column of texts as a search reads them. @type {WeakMap<Value, string[]>} */
const SEARCHED = new WeakMap();

/**
 * A test of whether a row's cell holds a word. A number does if it rounds or cuts to the word.
 * @type {(column: TableColumn, values: Value, word: string) => (row: number) => boolean}
 */
export function holding({ labels, percent: isShare }, values, word) {
  const { data } = values;
  if (labels.length) {
    const texts = labels.map(searchable);
    // Where a category is the whole word, others need it whole too: "male" does not find "female".
    const blank = texts.includes(word) ? " " : "";
    const found = texts.map((text) => ` ${text} `.includes(blank + word + blank));
    return (row) => found[data[row]];
  }
  if (typeof data[0] === "string") {
    const texts = SEARCHED.get(values) ?? data.map(searchable);
    SEARCHED.set(values, texts);
    return (row) => texts[row].includes(word);
  }
  const typed = /^(-?(?!0\d)[\d,]*\.?(\d*))(%?)$/.exec(word);
  if (!typed || isShare !== !!typed[3]) return () => false;
  const tens = 10 ** (word.includes(".") ? typed[2].length : 0);
  const [wanted, scale] = [Math.round(+typed[1].replaceAll(",", "") * tens), isShare ? 100 : 1];
  return (row) => {
    const value = data[row] * scale * tens;
    return Math.round(value) === wanted || Math.trunc(value) === wanted;
  };
}

/**
 * What a column is sorted by. Digits in a text count as numbers, so that c2 comes before c10.
 * @type {(column: TableColumn, values: any) => (number | string)[]}
 */
export function sortKeys({ labels }, values) {
  const key = (/** @type {string} */ text) =>
    text
      .slice(0, 60)
      .toLowerCase()
      .replace(/\d+/g, (digits) => digits.padStart(12, "0"));
  if (!labels.length) return typeof values[0] === "string" ? values.map(key) : values;
  const keys = labels.map(key);
  return Array.from(values, (/** @type {number} */ code) => keys[code] ?? "");
}

/** @param {string} text */
function quoted(text) {
  const inert = FORMULA.test(text) && !SIGNED_NUMBER.test(text) ? `'${text}` : text;
  return /[",;\t\r\n]/.test(inert) ? `"${inert.replaceAll('"', '""')}"` : inert;
}

/**
 * Numbers are written in full.
 * @param {TableColumn[]} columns
 * @param {any[][]} values each column's
 * @param {number[]} rows
 */
export function asCsv(columns, values, rows) {
  const cell = (/** @type {TableColumn} */ column, /** @type {any} */ value) =>
    typeof value === "number" && !column.labels.length && !Number.isNaN(value)
      ? String(value)
      : quoted(cellText(column, value));
  const lines = rows.map((row) => columns.map((column, k) => cell(column, values[k][row])));
  return [columns.map(({ name }) => quoted(name)), ...lines].map((line) => `${line}\r\n`).join("");
}

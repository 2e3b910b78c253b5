/** A table's cells as text: to show, to search and to download. */

import { FUNCTIONS } from "./numbers.js";

/** A spreadsheet runs a cell that starts like a formula, unless it is only a number. */
const FORMULA = /^([ \t\r\n]*[-=+@－＝＋＠]|[\t\r])/;
const SIGNED_NUMBER = /^ *[-+][.,]?\d[\d.,]*(e[-+]?\d+)?%? *$/i;

/** As `planefold.numerals.percent`. @param {number} share */
function percentOf(share) {
  if (share >= 0.95 && share < 1) return `${+Math.min(100 * share, 99.9).toFixed(1)}%`;
  return share > 0 && share < 0.005 ? "under 1%" : `${FUNCTIONS.writeNumber(100 * share, 0)}%`;
}

/**
 * As `TableColumn.written`.
 * @type {(column: TableColumn, value: any) => string}
 */
export function cellText({ labels, decimals, percent }, value) {
  if (typeof value === "string") return value;
  if (Number.isNaN(value)) return "";
  if (labels.length) return labels[value];
  if (percent) return percentOf(value);
  if (decimals !== null) return FUNCTIONS.writeNumber(value, decimals);
  const short = Number.isInteger(value) || Math.abs(value) >= 1e5;
  return String(short ? Math.round(value) : +value.toPrecision(6)).replace(/^-/, "−");
}

/**
 * What a search compares: no case, and one kind of minus and of space.
 * @param {string} text
 */
export const searchable = (text) => text.toLowerCase().replaceAll("−", "-").replaceAll("_", " ");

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

/** Reads what `render/wire.py` writes. */

import { sizeOf } from "./loops.js";

/** @type {Record<string, any>} */
const ARRAY_TYPES = {
  uint8: Uint8Array,
  uint16: Uint16Array,
  float32: Float32Array,
  float64: Float64Array,
};
const NO_PLACE = 65535;

/**
 * @param {ArrayBuffer} buffer
 * @returns {Scene}
 */
export function unpack(buffer) {
  const length = new DataView(buffer).getUint32(0, true);
  /** @type {Scene} */
  const scene = JSON.parse(new TextDecoder().decode(new Uint8Array(buffer, 4, length)));
  for (const [op, , value] of scene.nodes) {
    if (op !== "constant") continue;
    if (value.text) {
      value.data = value.text;
      continue;
    }
    const start = 4 + length + value.offset;
    const stored = value.data ?? new ARRAY_TYPES[value.type](buffer, start, sizeOf(value.shape));
    // One type for all numbers keeps the evaluator's loops fast.
    const { low, step } = value;
    const data = new Float64Array(stored);
    value.data = step
      ? data.map((n, i) => (n === NO_PLACE ? Number.NaN : low[i % 2] + n * step[i % 2]))
      : data;
  }
  return scene;
}

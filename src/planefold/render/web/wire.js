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
 * @param {any[]} shared the large blocks of the page's earlier scenes: bytes, or lists of texts
 * @param {Scene} [last] the frame before, whose very arrays tell the player what needs no repainting
 * @returns {Scene}
 */
export function unpack(buffer, shared = [], last) {
  const length = new DataView(buffer).getUint32(0, true);
  /** @type {Scene} */
  const scene = JSON.parse(new TextDecoder().decode(new Uint8Array(buffer, 4, length)));
  for (const node of scene.nodes) {
    const [op, , value] = node;
    if (op !== "constant") continue;
    if ("was" in value) {
      node[2] = last?.nodes[value.was][2];
      continue;
    }
    if (value.bytes) {
      const stored = () => new Uint8Array(buffer, 4 + length + value.offset, value.bytes);
      value.text = shared[value.block] ??= JSON.parse(new TextDecoder().decode(stored()));
    }
    if (value.text) {
      value.data = value.text;
      continue;
    }
    if (value.data) {
      value.data = new Float64Array(value.data);
      continue;
    }
    const size = sizeOf(value.shape) * ARRAY_TYPES[value.type].BYTES_PER_ELEMENT;
    const bytes = shared[value.block] ?? new Uint8Array(buffer, 4 + length + value.offset, size);
    if ("block" in value) shared[value.block] = bytes;
    value.data = numbersIn(bytes, value);
  }
  return scene;
}

/**
 * Reads a block of `render/blocks.py`. One type for all numbers keeps the evaluator's loops fast.
 * @param {Uint8Array} bytes
 * @param {any} reading
 */
function numbersIn(bytes, { shape, type, low, step, tens }) {
  const columns = shape.length > 1 ? shape.at(-1) : 1;
  const width = columns * ARRAY_TYPES[type].BYTES_PER_ELEMENT;
  const inRows = new Uint8Array(bytes.length);
  for (let k = 0, read = 0; k < width; k++) {
    for (let at = k; at < inRows.length; at += width) inRows[at] = bytes[read++];
  }
  const data = new Float64Array(new ARRAY_TYPES[type](inRows.buffer));
  if (step) return data.map((n, i) => (n === NO_PLACE ? Number.NaN : low[i % 2] + n * step[i % 2]));
  return tens ? data.map((n, i) => n / tens[i % columns]) : data;
}

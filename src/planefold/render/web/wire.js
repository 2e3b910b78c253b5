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
 * @param {SceneNode[]} held the nodes of the frame before, or of the page's earlier scenes
 * @returns {Scene}
 */
export function unpack(buffer, held = []) {
  const length = new DataView(buffer).getUint32(0, true);
  /** @type {Scene} */
  const scene = JSON.parse(new TextDecoder().decode(new Uint8Array(buffer, 4, length)));
  for (const node of scene.nodes.filter(([op]) => op === "constant")) {
    const value = node[2];
    // The very same array tells the player that what is drawn from it needs no repainting.
    if ("was" in value) node[2] = held[value.was][2];
    else if (value.text) value.data = value.text;
    else if (value.data) value.data = new Float64Array(value.data);
    else value.data = numbersIn(new Uint8Array(buffer, 4 + length + value.offset), value);
  }
  return scene;
}

/**
 * Reads an array of `render/storage.py`. One type for all numbers keeps the evaluator's loops fast.
 * @param {Uint8Array} bytes
 * @param {any} reading
 */
function numbersIn(bytes, { shape, type, low, step, tens }) {
  const columns = shape.length > 1 ? shape.at(-1) : 1;
  const width = columns * ARRAY_TYPES[type].BYTES_PER_ELEMENT;
  const inRows = new Uint8Array((sizeOf(shape) / columns || 0) * width);
  for (let k = 0, read = 0; k < width; k++) {
    for (let at = k; at < inRows.length; at += width) inRows[at] = bytes[read++];
  }
  const data = new Float64Array(new ARRAY_TYPES[type](inRows.buffer));
  if (step) return data.map((n, i) => (n === NO_PLACE ? Number.NaN : low[i % 2] + n * step[i % 2]));
  return tens ? data.map((n, i) => n / tens[i % columns]) : data;
}

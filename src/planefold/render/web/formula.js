/** Evaluates a scene's formulas, each again only when its controls change. */

import { sizeOf } from "./loops.js";
import { FUNCTIONS } from "./numbers.js";
import { OPERATIONS } from "./operations.js";

/** The compiled loops by their code. A page that is sent new scenes forgets them now and then. */
const KERNELS = /** @type {Map<string, Function>} */ (new Map());
const MOST_KERNELS = 5000;

/**
 * The function that this text spells. It holds only sizes and the operations' own code.
 * @param {string} source
 */
export const compiled = (source) =>
  new Function(...Object.keys(FUNCTIONS), `return ${source}`)(...Object.values(FUNCTIONS));

/** @type {(shape: number[], text?: boolean) => Value} */
export const blank = (shape, text) => ({
  shape,
  data: text ? new Array(sizeOf(shape)) : new Float64Array(sizeOf(shape)),
});

/**
 * How a node is computed from arguments of these `shapes`, and the memory that it is written to.
 * @typedef {{shapes: number[][], shape: number[], kernel?: Function, data?: any}} Planned
 */

/** @type {(a: number[], b: number[]) => boolean} */
export const sameShape = (a, b) => a.length === b.length && a.every((n, axis) => n === b[axis]);

export class Evaluator {
  /**
   * @param {SceneNode[]} nodes
   * @param {Map<string, Value>} settings the controls and states that are not at their defaults
   */
  constructor(nodes, settings) {
    this.nodes = nodes;
    this.settings = settings;
    /** @type {(Value | undefined)[]} */
    this.known = nodes.map(() => undefined);
    /** @type {(Planned | undefined)[]} */
    this.plans = nodes.map(() => undefined);
    /** The nodes that use each node, and those of each name. @type {Map<number | string, number[]>} */
    this.users = new Map();
    /** The "settled" nodes that are behind their arguments. @type {Set<number>} */
    this.waiting = new Set();
    nodes.forEach(([, args, { name }], id) => {
      for (const key of name === undefined ? args : [name, ...args]) {
        if (!this.users.get(key)?.push(id)) this.users.set(key, [id]);
      }
    });
  }

  /**
   * @param {string} name
   * @param {Value} [value] left out, the control goes back to its default
   * @param {boolean} [moving] whether "settled" nodes keep their values until `settle`
   */
  set(name, value, moving = false) {
    if (value) this.settings.set(name, value);
    else this.settings.delete(name);
    this.forget([...(this.users.get(name) ?? [])], moving);
  }

  settle() {
    this.forget([...this.waiting], false);
    this.waiting.clear();
  }

  /** @type {(stale: number[], moving: boolean) => void} */
  forget(stale, moving) {
    for (const id of stale) {
      if (moving && this.nodes[id][0] === "settled") this.waiting.add(id);
      else if (this.known[id]) {
        for (const user of this.users.get(id) ?? []) stale.push(user);
        this.known[id] = undefined;
      }
    }
  }

  /** A control's value. @param {string} name */
  named(name) {
    return this.get(/** @type {number[]} */ (this.users.get(name))[0]);
  }

  /**
   * The same object comes back until the value is computed again, which reuses its memory.
   * @param {number} id
   * @returns {Value}
   */
  get(id) {
    this.known[id] ??= this.compute(id);
    return this.known[id];
  }

  /**
   * A value's first item.
   * @param {number} id
   */
  item(id) {
    return this.get(id).data[0];
  }

  /**
   * The node that a "choose" stands for at present.
   * @param {number[]} args
   */
  chosen([index, ...cases]) {
    return cases[FUNCTIONS.clipped(this.item(index), cases.length)];
  }

  /**
   * @param {number} id
   * @returns {Value}
   */
  compute(id) {
    const [op, args, options] = this.nodes[id];
    if (op === "constant") return options;
    if (op === "choose") return this.get(this.chosen(args));
    if (op === "state") return this.settings.get(options.name) ?? this.get(args[0]);
    const values = args.map((arg) => this.get(arg));
    const [{ data }] = values;
    if (op === "control") {
      const set = this.settings.get(options.name);
      return set?.data.length === data.length ? { ...values[0], data: set?.data } : values[0];
    }
    if (op === "arange") {
      const { shape, data: items } = blank([Math.max(Math.floor(data[0]) || 0, 0)]);
      return { shape, data: items.map((/** @type {number} */ _, /** @type {number} */ i) => i) };
    }
    const plan = this.plan(id, values);
    plan.kernel?.(plan.data, ...values.map((value) => value.data));
    return { shape: plan.shape, data: plan.data ?? data };
  }

  /**
   * @param {number} id
   * @param {Value[]} values
   */
  plan(id, values) {
    const shapes = values.map((value) => value.shape);
    const last = this.plans[id];
    if (last?.shapes.every((shape, k) => sameShape(shape, shapes[k]))) return last;
    const [op, , options] = this.nodes[id];
    const { shape, code } = OPERATIONS[op](shapes, options);
    // Text has loops of its own, as one that met both kinds of array would be slow for both.
    const names = `z, ${shapes.map((_, k) => `a${k}`)}${options.text ? ", text" : ""}`;
    const source = `(${names}) => { ${code} }`;
    if (KERNELS.size > MOST_KERNELS) KERNELS.clear();
    if (code && !KERNELS.has(source)) KERNELS.set(source, compiled(source));
    const data = code && blank(shape, options.text).data;
    this.plans[id] = { shapes, shape, kernel: KERNELS.get(source), data };
    return this.plans[id];
  }
}

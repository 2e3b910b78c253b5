/** Evaluates a scene's formulas, each again only when its controls change. */

import { clamp, OPERATIONS } from "./operations.js";

export class Evaluator {
  /**
   * @param {SceneNode[]} nodes
   * @param {Map<string, Value>} settings the controls that are not at their defaults
   */
  constructor(nodes, settings) {
    this.nodes = nodes;
    this.settings = settings;
    /** @type {(Value | undefined)[]} */
    this.known = [];
  }

  /**
   * @param {string} name
   * @param {Value} value
   */
  set(name, value) {
    this.settings.set(name, value);
    const stale = new Uint8Array(this.nodes.length);
    this.nodes.forEach(([op, args, options], id) => {
      if (op === "control" ? options.name === name : args.some((arg) => stale[arg])) {
        stale[id] = 1;
        this.known[id] = undefined;
      }
    });
  }

  /**
   * The same object comes back until the value is computed again.
   * @param {number} id
   * @returns {Value}
   */
  get(id) {
    this.known[id] ??= this.compute(...this.nodes[id]);
    return this.known[id];
  }

  /**
   * @param {string} op
   * @param {number[]} args
   * @param {any} options
   * @returns {Value}
   */
  compute(op, args, options) {
    if (op === "constant") return options;
    if (op === "control") {
      const [initial, set] = [this.get(args[0]), this.settings.get(options.name)];
      return set && set.data.length === initial.data.length
        ? { ...initial, data: set.data }
        : initial;
    }
    if (op === "pick") {
      return this.get(args[1 + clamp(Math.floor(this.get(args[0]).data[0]), 0, args.length - 2)]);
    }
    return OPERATIONS[op](
      args.map((arg) => this.get(arg)),
      options,
    );
  }
}

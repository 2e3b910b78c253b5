/** A loop's step as one function, with fixed sizes and fixed memory, for quick repeating. */

import { blank, compiled, sameShape } from "./formula.js";
import { OPERATIONS } from "./operations.js";

let programsMade = 0;

/** Whatever does not depend on a state is computed once, by the evaluator. */
export class Program {
  /**
   * @param {Evaluator} values
   * @param {[number, number][]} step each state's node, with that of its next value
   */
  constructor(values, step) {
    this.values = values;
    /** The values that it was made from. @type {Map<number, Value>} */
    this.fixed = new Map();
    /** The memory of each state, and of what depends on one. @type {Map<number, Value>} */
    this.memory = new Map(step.map(([state]) => [state, blank(values.get(state).shape)]));
    /** @type {{code: string, arrays: unknown[]}[]} */
    this.parts = [];
    this.varies = new Set(this.memory.keys());
    values.nodes.forEach(([, args], id) => {
      if (args.some((arg) => this.varies.has(arg))) this.varies.add(id);
    });

    const states = [...this.memory.values()];
    const moves = step
      .map(([state, next], k) => ({ state, to: states[k], from: this.visit(next) }))
      .filter(({ to, from }) => to.data !== from.data);
    for (const move of moves) {
      if (!sameShape(move.from.shape, move.to.shape)) {
        throw new RangeError(`A step changes the shape of ${values.nodes[move.state][2].name}.`);
      }
      // One state may be overwritten before another has taken its value.
      if (states.some(({ data }) => data === move.from.data)) {
        move.from = this.add("copy", [move.from], {});
      }
    }
    for (const { to, from } of moves) this.add("copy", [from], {}, to);
    this.moving = moves.map(({ state }) => state);
    this.states = step.map(([state]) => state);

    // Arrays that are constants of a function made only once need no checks of their bounds.
    const made = this.parts.map(({ code, arrays }, k) => {
      const names = arrays.map((_, i) => (i ? `a${i - 1}` : "z"));
      return `let f${k}; { const [${names}] = parts[${k}].arrays; f${k} = () => { ${code} }; }
        const part${k} = f${k};`;
    });
    const calls = this.parts.map((_, k) => `part${k}();`);
    /** @type {(count: number) => void} */
    this.repeat = compiled(`function program${programsMade++}(parts) {
      ${made.join("\n")}
      const step = () => { ${calls.join(" ")} };
      return (count) => { for (let i = 0; i < count; i++) step(); };
    }`)(this.parts);
  }

  /** Whether it still fits the controls. */
  get current() {
    const { values } = this;
    return (
      [...this.fixed].every(([id, value]) => values.get(id) === value) &&
      this.states.every((id) => sameShape(values.get(id).shape, this.visit(id).shape))
    );
  }

  /** Take the states' values from the evaluator. */
  load() {
    for (const id of this.states) this.visit(id).data.set(this.values.get(id).data);
  }

  /** Give them back. */
  store() {
    const { values } = this;
    for (const id of this.moving) {
      const { shape, data } = this.visit(id);
      values.set(values.nodes[id][2].name, { shape, data: data.slice() });
    }
  }

  /**
   * @param {number} id
   * @returns {Value}
   */
  visit(id) {
    if (!this.varies.has(id)) {
      this.fixed.set(id, this.values.get(id));
      return this.values.get(id);
    }
    const [op, args, options] = this.values.nodes[id];
    if (!this.memory.has(id)) {
      const visit = (/** @type {number} */ arg) => this.visit(arg);
      // A choice's index is among the fixed values, so another case means another program.
      if (op === "choose") visit(args[0]);
      const value =
        op === "choose" ? visit(this.values.chosen(args)) : this.add(op, args.map(visit), options);
      this.memory.set(id, value);
    }
    return /** @type {Value} */ (this.memory.get(id));
  }

  /**
   * @param {string} op
   * @param {Value[]} inputs
   * @param {any} options
   * @param {Value} [target]
   */
  add(op, inputs, options, target) {
    const shapes = inputs.map(({ shape }) => shape);
    const { shape, code } = OPERATIONS[op](shapes, options);
    if (!code) return { shape, data: inputs[0].data };
    const result = target ?? blank(shape, options.text);
    this.parts.push({ code, arrays: [result, ...inputs].map(({ data }) => data) });
    return result;
  }
}

/** Plays a scene's loop: some steps, a picture, and again. */

import { button, element, write } from "./dom.js";
import { clamp } from "./numbers.js";
import { Program } from "./program.js";

/** In milliseconds: the steps and the picture of one frame, and the least left for the steps. */
const [FRAME, LEAST] = [27, 6];

export class Playback {
  /**
   * @param {import("./player.js").Player} player
   * @param {Loop} loop
   */
  constructor(player, loop) {
    this.player = player;
    this.loop = loop;
    this.names = [...loop.step, ...loop.record].map(([state]) => player.nameOf(state));
    /** @type {Program | undefined} */
    this.program = undefined;
    /** The states to go back to after a fault. @type {Map<string, Value>} */
    this.safe = new Map();
    this.playing = false;
    this.fault = "";
    this.frame = this.lastTime = this.paintTime = 0;
    /** The steps that the pace has earned and that are not yet taken. */
    this.owed = 0;
    const play = button("", () => this.play(!this.playing), { className: "pf-play" });
    const text = element("span", { className: "pf-count" });
    this.alert = element("div", { className: "pf-fault", role: "alert" });
    const step = button("Step", () => {
      this.play(false);
      this.advance(player.values.item(loop.stride), Infinity);
    });
    const reset = button("Reset", () => {
      this.play(false);
      this.restart();
    });
    this.node = element("div", { className: "pf-playback" }, play, step, reset, text);
    this.refresh = () => {
      write(play, this.playing ? "Pause" : "Play");
      write(text, player.values.item(loop.text));
      write(this.alert, this.fault);
      // A screen reader hears the result at a pause, and not thirty times a second.
      player.status.ariaBusy = String(this.playing);
    };
  }

  /** @param {boolean} playing */
  play(playing) {
    Object.assign(this, { playing, fault: "", owed: 0 });
    this.player.schedule();
    this.wake();
  }

  /** Go on, if it is playing and in sight. */
  wake() {
    cancelAnimationFrame(this.frame);
    this.lastTime = performance.now();
    if (this.playing && this.player.inSight) this.frame = requestAnimationFrame(() => this.tick());
  }

  restart() {
    for (const name of this.names) this.player.values.set(name);
    this.safe.clear();
    this.fault = "";
    this.player.schedule();
  }

  tick() {
    const [{ player }, began] = [this, performance.now()];
    // Time spent in a hidden tab earns no steps.
    this.owed += (player.values.item(this.loop.pace) * clamp(began - this.lastTime, 1, 100)) / 1000;
    const count = Math.floor(this.owed);
    this.owed = this.owed % 1 || 0;
    if (count) this.advance(count, Math.max(FRAME - this.paintTime, LEAST));
    this.wake();
    this.lastTime = began;
  }

  /**
   * Take steps, as many as fit in the time, and paint.
   * @param {number} count
   * @param {number} time in milliseconds
   */
  advance(count, time) {
    const { loop, player } = this;
    const { values } = player;
    const began = performance.now();
    if (values.item(loop.safe)) this.safe = new Map(values.settings);
    player.assign(loop.record);
    if (!this.program?.current) this.program = new Program(values, loop.step);
    let done = 0;
    this.program.run(() => {
      // It looks at the clock about twice a millisecond.
      const spent = performance.now() - began;
      const next = done && spent >= time ? 0 : Math.ceil((done + 1) / (2 * spent + 1));
      const taken = Math.min(next, count - done);
      done += taken;
      return taken;
    });
    const stepped = performance.now();
    this.fault = values.item(loop.fault);
    if (this.fault) {
      for (const name of this.names) values.set(name, this.safe.get(name));
      this.playing = false;
    }
    player.paint();
    this.paintTime += (performance.now() - stepped - this.paintTime) / 4;
  }
}

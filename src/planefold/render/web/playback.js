/** Plays a scene's loop: some steps, a picture, and again. */

import { button, element, write } from "./dom.js";
import { Program } from "./program.js";

/** In milliseconds: between pictures, for one slice of steps, and the most that steps lag. */
const [PERIOD, SLICE, PATIENCE] = [31, 2, 100];

export class Playback {
  /**
   * @param {Player} player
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
    /** What was wrong with the page's address. It stays until the reader changes a setting. */
    this.warning = "";
    /** The program, while it holds steps that are not yet shown. @type {Program | undefined} */
    this.begun = undefined;
    this.frame = this.lastTick = this.due = 0;
    this.slice = 1;
    this.working = false;
    // A message starts the next slice without the least wait that a timer has.
    this.channel = new MessageChannel();
    this.channel.port1.onmessage = () => this.work();
    player.root.addEventListener("settings", () => {
      this.begun = undefined;
      this.warning = "";
    });
    /** The steps that the pace has earned and that are not yet taken. */
    this.owed = 0;
    const play = button("", () => this.play(!this.playing), { className: "pf-play" });
    const text = element("span", { className: "pf-count" });
    this.alert = element("div", { className: "pf-fault", role: "alert" });
    const step = button("Step", () => {
      this.play(false);
      this.advance(player.values.item(loop.stride));
    });
    const reset = button("Reset", () => this.rewind(this.warning));
    this.node = element("div", { className: "pf-playback" }, play, step, reset, text);
    const lines = Object.entries(loop.guide).map(([label, line]) =>
      element("li", {}, element("b", {}, label), ` ${line}`),
    );
    this.guide = element(
      "details",
      { className: "pf-guide", hidden: !lines.length },
      element("summary", {}, "What the settings do"),
      element("ul", {}, ...lines),
    );
    player.resetters.push(() => this.rewind(""));
    player.refreshers.push(() => {
      write(play, this.playing ? "Pause" : "Play");
      write(text, player.values.item(loop.text));
      write(this.alert, this.fault || this.warning);
      // A screen reader hears the result at a pause, and not thirty times a second.
      player.status.ariaBusy = String(this.playing);
    });
  }

  /** @param {boolean} playing */
  play(playing) {
    Object.assign(this, { playing, fault: "", owed: 0, begun: undefined });
    this.player.schedule();
    this.wake();
  }

  /** Go on, if it is playing and in sight. */
  wake() {
    cancelAnimationFrame(this.frame);
    this.lastTick = performance.now();
    if (this.playing && this.player.inSight) this.frame = requestAnimationFrame(() => this.tick());
  }

  /**
   * Pause at the start.
   * @param {string} warning
   */
  rewind(warning) {
    this.play(false);
    this.restart();
    this.warning = warning;
  }

  restart() {
    for (const name of this.names) this.player.values.set(name);
    this.safe.clear();
    Object.assign(this, { fault: "", begun: undefined });
    this.player.schedule();
  }

  /** Once a frame of the screen: earn steps, and paint if a picture is due. */
  tick() {
    const [now, pace] = [performance.now(), this.player.values.item(this.loop.pace) / 1000];
    this.owed = Math.min(this.owed + pace * Math.max(now - this.lastTick, 1), 1 + pace * PATIENCE);
    if (now >= this.due && this.begun) {
      this.finish();
      // A slow machine shows fewer pictures, so that it still has time for steps.
      this.due = Math.max(this.due + PERIOD, now + 1.5 * (performance.now() - now));
    }
    this.wake();
    if (!this.working) this.work();
  }

  /** A slice of the steps owed. Slices fill the time between frames, and let clicks through. */
  work() {
    const began = performance.now();
    // A hidden tab gets no frames.
    this.working = this.playing && this.owed >= 1 && began - this.lastTick < PATIENCE;
    if (!this.working) return;
    const count = Math.min(Math.floor(this.owed), this.slice);
    this.begin().repeat(count);
    this.owed -= count;
    const quick = performance.now() - began < SLICE;
    this.slice = Math.ceil(quick ? Math.max(this.slice, 1.25 * count) : count / 2);
    this.channel.port2.postMessage(null);
  }

  /**
   * Take steps at once, and paint.
   * @param {number} count
   */
  advance(count) {
    this.begin().repeat(count);
    this.finish();
  }

  /** The program, holding the present states. */
  begin() {
    if (this.begun) return this.begun;
    const { loop, player } = this;
    if (player.values.item(loop.safe)) this.safe = new Map(player.values.settings);
    player.assign(loop.record);
    if (!this.program?.current) {
      this.program = new Program(player.values, loop.step);
      this.slice = 1;
    }
    this.program.load();
    this.begun = this.program;
    return this.program;
  }

  /** Show what the steps have come to. */
  finish() {
    const { values } = this.player;
    this.begun?.store();
    this.begun = undefined;
    this.fault = values.item(this.loop.fault);
    if (this.fault) {
      for (const name of this.names) values.set(name, this.safe.get(name));
      this.playing = false;
    }
    this.player.paint();
  }
}

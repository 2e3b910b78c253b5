/** Shows the frames that Python sends, and sends back what the reader does. See `screen.py`. */

import { element } from "../../render/web/dom.js";
import { Player } from "../../render/web/player.js";
import { unpack } from "../../render/web/wire.js";
import { patch } from "./form.js";
import { letScrollsPass } from "./touch.js";

/** In milliseconds: between pictures while training, and the wait that is worth showing. */
const [PICTURE_GAP, LONG_WAIT] = [25, 400];
/** How long the reader must rest before Python is asked for the slow work that it put off. */
const REST = 300;
const MOST_EVENTS = 200;
const SPACE_WORKS = "button, select, summary, [type=checkbox], [type=file]";

/** @typedef {{event: [string, unknown], file?: ArrayBuffer}} Queued */
/** @typedef {HTMLElement & {player?: Player, edition?: string}} Figure */

/** The root sends a "frame" event, whose detail is the frame's header, after each one. */
export class Playground {
  /**
   * @param {HTMLElement} root
   * @param {(request: Uint8Array<ArrayBuffer>) => void} send
   * @param {() => void} hurry tells Python that the reader is waiting on the last request
   */
  constructor(root, send, hurry = () => {}) {
    this.root = root;
    this.send = send;
    this.hurry = hurry;
    this.form = element("div");
    this.banner = element("p", { className: "pg-banner", role: "status" });
    /** @type {Queued[]} */
    this.queue = [];
    /** @type {Map<string, Figure>} */
    this.figures = new Map();
    /** Only one request is ever on its way, and none until the carrier is ready. */
    this.waiting = true;
    /** Whether the last request carried events, and whether a picture is wanted without any. */
    this.prompted = this.stale = false;
    /** The box that holds something typed and not yet sent. @type {Element | undefined} */
    this.typing = undefined;
    /** Whether a pointer put the focus where it is. */
    this.pointed = false;
    this.keyIsDown = false;
    this.sentAt = this.timer = 0;
    /** The number of the last frame. */
    this.have = -1;
    this.resizes = new ResizeObserver(() => this.refresh());
    root.classList.add("planefold", "pg-root");
    root.tabIndex = -1;
    root.replaceChildren(this.form, this.banner);
    letScrollsPass(root);
    this.listen();
  }

  /**
   * Start, or start again after a break.
   * @param {string} link
   */
  open(link) {
    this.waiting = false;
    this.queue.unshift({ event: ["open", link] });
    this.request();
  }

  /** @param {string} reason */
  close(reason) {
    clearTimeout(this.timer);
    this.waiting = true;
    this.banner.textContent = reason;
  }

  /**
   * @param {string} name
   * @param {unknown} value
   * @param {ArrayBuffer} [file]
   */
  emit(name, value, file) {
    this.queue.push({ event: [name, value], file });
    this.root.ariaBusy = "true";
    if (this.waiting) this.hurry();
    this.request();
  }

  request() {
    if (this.waiting || !(this.queue.length || this.stale)) return;
    const withFile = this.queue.slice(0, MOST_EVENTS).findIndex(({ file }) => file);
    const batch = this.queue.splice(0, withFile + 1 || MOST_EVENTS);
    const room = [...this.figures]
      .filter(([, figure]) => "fits" in figure.dataset && figure.clientWidth)
      .map(([name, figure]) => [name, [figure.clientWidth, figure.clientHeight]]);
    const header = {
      events: batch.map(({ event }) => event),
      have: this.have,
      room: Object.fromEntries(room),
    };
    const text = new TextEncoder().encode(JSON.stringify(header));
    const file = new Uint8Array(batch.at(-1)?.file ?? new ArrayBuffer(0));
    const bytes = new Uint8Array(4 + text.length + file.length);
    new DataView(bytes.buffer).setUint32(0, text.length, true);
    bytes.set(text, 4);
    bytes.set(file, 4 + text.length);
    [this.waiting, this.stale, this.prompted] = [true, false, batch.length > 0];
    this.sentAt = performance.now();
    clearTimeout(this.timer);
    const patience = this.prompted ? LONG_WAIT : 8 * LONG_WAIT;
    this.timer = setTimeout(() => this.banner.replaceChildren("Waiting for Python…"), patience);
    this.send(bytes);
  }

  /** @param {ArrayBuffer} frame */
  receive(frame) {
    let start = 4 + new DataView(frame).getUint32(0, true);
    const header = JSON.parse(new TextDecoder().decode(frame.slice(4, start)));
    clearTimeout(this.timer);
    this.banner.replaceChildren();
    this.waiting = false;
    const [prompted, behind] = [this.prompted, this.queue.length > 0];
    this.root.ariaBusy = String(behind);
    this.have = header.number;
    // Asked first, Python draws the next frame while the page shows this one.
    if (header.playing && !behind) this.refresh(this.sentAt + PICTURE_GAP - performance.now());
    else if (prompted && !behind) this.refresh(REST);
    patch(
      this.form,
      [header.form],
      (name) => this.figure(name),
      (control) =>
        behind || control === this.typing || (!prompted && control.matches("[type=number]:focus")),
    );
    for (const [name, length] of header.pictures) {
      showFrame(this.figure(name), frame.slice(start, start + length));
      start += length;
    }
    // The theme may have changed.
    if (prompted) for (const { player } of this.figures.values()) player?.schedule();
    if (header.file) {
      const href = URL.createObjectURL(new Blob([frame.slice(start)]));
      element("a", { href, download: header.file }).click();
      setTimeout(() => URL.revokeObjectURL(href), 60_000);
    }
    this.root.dispatchEvent(new CustomEvent("frame", { detail: header }));
    this.request();
  }

  /** Ask for the next picture, after so many milliseconds. */
  refresh(wait = 0) {
    if (wait > 0) this.timer = setTimeout(() => this.refresh(), wait);
    else {
      this.stale = true;
      this.request();
    }
  }

  /** The one element that shows a picture. @param {string} name */
  figure(name) {
    const figure = this.figures.get(name) ?? element("figure");
    if (!this.figures.has(name)) this.resizes.observe(figure);
    this.figures.set(name, figure);
    return figure;
  }

  listen() {
    /** @type {(type: string, hear: (target: any, event: any) => void) => void} */
    const on = (type, hear) => this.root.addEventListener(type, (e) => hear(e.target, e));
    on("click", (target) => {
      const button = target.closest("button[name]");
      if (button && button.ariaDisabled !== "true") {
        const controls = button.name === "download" ? this.tabControls() : undefined;
        this.emit(button.name, button.value, controls);
      }
      if (button || !this.openMenu?.contains(target)) this.openMenu?.removeAttribute("open");
    });
    on("pointerdown", () => {
      [this.pointed, this.keyIsDown] = [true, false];
    });
    on("keydown", (_, event) => this.key(event));
    on("focusout", () => {
      this.typing = undefined;
    });
    on("input", (control) => {
      const { name, type, value } = control;
      if (type === "number") this.typing = control;
      if (!name || type !== "range") return;
      const last = this.queue.at(-1)?.event;
      if (last?.[0] === name && last?.[1] !== null) this.queue.pop();
      this.emit(name, value);
    });
    on("change", (control) => {
      const { name, type, value, checked } = control;
      this.typing = undefined;
      if (type === "file")
        this.upload(control.files[0]).then(() => Object.assign(control, { value: "" }));
      else if (name && type !== "range")
        this.emit(name, type === "checkbox" ? `${checked}` : value);
      // A key that is held down moves a slider many times, and that is one gesture.
      else if (name && !this.keyIsDown) this.emit(name, null);
    });
    on("keyup", ({ name, type }) => {
      this.keyIsDown = false;
      if (name && type === "range") this.emit(name, null);
    });
    on("control", ({ dataset }, { detail }) => {
      if (dataset.sends === detail.name) this.emit(`point/${dataset.picture}`, detail.value);
    });
    for (const end of ["pointerup", "pointercancel", "keyup"]) {
      on(end, (target) => {
        const figure = target.closest("figure[data-sends]");
        if (figure) this.emit(`point/${figure.dataset.picture}`, null);
      });
    }
    for (const type of ["dragover", "drop"]) {
      on(type, (_, event) => {
        event.preventDefault();
        event.stopPropagation();
        if (type === "drop") this.upload(event.dataTransfer.files[0]);
      });
    }
  }

  /**
   * Press the button that a key stands for. Space works a control only if the keyboard reached it.
   * @param {KeyboardEvent} event
   */
  key(event) {
    const target = /** @type {Element} */ (event.target);
    this.keyIsDown = true;
    if (event.key === "Tab") this.pointed = false;
    if (event.key === "Escape" && this.openMenu) {
      this.openMenu.querySelector("summary")?.focus();
      this.openMenu.removeAttribute("open");
    }
    if (target === this.typing || target.matches(".pf-typed")) return;
    let keys = "";
    if (event.code === "Space" && (this.pointed || !target.matches(SPACE_WORKS))) keys = "Space";
    if (event.key.toLowerCase() === "z" && (event.ctrlKey || event.metaKey))
      keys = event.shiftKey ? "Control+Shift+Z" : "Control+Z";
    if (!keys) return;
    event.preventDefault();
    // A button that kept the focus would be pressed as Space comes up.
    if (keys === "Space" && target.matches(SPACE_WORKS)) this.root.focus({ preventScroll: true });
    const button = this.root.querySelector(`[aria-keyshortcuts="${keys}"]`);
    if (!event.repeat) /** @type {HTMLElement | null} */ (button)?.click();
  }

  get openMenu() {
    return this.root.querySelector(".pg-menu[open]");
  }

  /** What the reader has set in the open tab's figure, such as X or the stage, as JSON. */
  tabControls() {
    const figure = /** @type {Figure | null} */ (this.root.querySelector(".pg-view figure"));
    const settings = [...(figure?.player?.values.settings ?? [])];
    const lists = Object.fromEntries(settings.map(([name, { data }]) => [name, [...data]]));
    return new TextEncoder().encode(JSON.stringify(lists)).buffer;
  }

  /** @param {File | undefined} file */
  async upload(file) {
    const most = Number(this.root.querySelector("[type=file]")?.getAttribute("data-most"));
    if (!file || !most) return;
    const content = file.size <= most ? await file.arrayBuffer() : undefined;
    this.emit(`upload/${file.name}`, String(file.size), content);
  }
}

/** @type {(figure: Figure, packed: ArrayBuffer) => void} */
function showFrame(figure, packed) {
  const { player, dataset } = figure;
  const scene = unpack(packed, player?.scene.nodes);
  if (figure.edition !== dataset.edition) player?.values.settings.clear();
  figure.edition = dataset.edition;
  if (player) player.show(scene);
  else new Player(figure, scene);
}

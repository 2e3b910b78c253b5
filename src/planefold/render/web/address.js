/** Keeps controls in the page's address, so that a link can share them. */

/** Browsers limit how often an address may change, so it takes this many in so many milliseconds. */
const [MOST_CHANGES, SPAN] = [9, 1000];

/**
 * A control's value as it stands in a link: an option's name, numbers, or a long mask's bits.
 * @type {(setter: Setter | undefined, numbers: Float64Array) => string}
 */
function spelled(setter, numbers) {
  if (setter?.kind === "Choice") return setter.options[numbers[0]];
  if (setter || numbers.length < 16 || numbers.some((n) => n !== 0 && n !== 1)) {
    return numbers.join(",");
  }
  const digits = numbers.join("").match(/.{1,5}/g) ?? [];
  return `~${digits.map((bits) => Number.parseInt(bits.padEnd(5, "0"), 2).toString(32)).join("")}`;
}

/**
 * The value that a link's text stands for, if the reader could have set it.
 * @type {(setter: Setter | undefined, text: string, count: number) => number[] | undefined}
 */
function understood(setter, text, count) {
  const { kind, options, low = 0, high = 1 } = setter ?? /** @type {any} */ ({});
  if (kind === "Choice") return options.includes(text) ? [options.indexOf(text)] : undefined;
  const bits = (/** @type {string} */ digit) => [
    ...Number.parseInt(digit, 32).toString(2).padStart(5, "0"),
  ];
  const isMask = /^~[\da-v]+$/.test(text);
  const items = isMask ? [...text.slice(1)].flatMap(bits).slice(0, count) : text.split(",");
  const numbers = items.map(Number);
  if (numbers.length !== count) return undefined;
  // A value that no widget sets, such as X, may have gaps.
  if (!kind)
    return numbers.every((n, i) => Number.isFinite(n) || items[i] === "NaN") ? numbers : undefined;
  const most = kind === "Button" || kind === "Table" ? 1e9 : high;
  const fits = numbers.every((n) => n >= low && n <= most && (kind === "Slider" || n % 1 === 0));
  return fits && (kind !== "Toggles" || numbers.includes(1)) ? numbers : undefined;
}

/**
 * A control under a `key` of the address. It is set through its widget or table, if it has one.
 * @typedef {{key: string, name: string, player: Player, setter?: Setter}} Kept
 */

/**
 * The control `name`, in the figure that is best placed to set it.
 * @type {(players: Player[], name: string, prefix?: string) => Kept[]}
 */
export function kept(players, name, prefix = "") {
  // What a search found means nothing without its words.
  if (players.some((p) => p.scene.tables.some(({ found }) => p.nameOf(found) === name))) return [];
  const found = players
    .filter(({ values }) => values.users.has(name))
    .map((player) => {
      const setters = [...player.scene.widgets, ...player.scene.tables];
      const setter = setters.find(({ control }) => player.nameOf(control) === name);
      return { key: prefix + name, name, player, setter };
    });
  return found.sort((a, b) => +!a.setter - +!b.setter).slice(0, 1);
}

/**
 * A control is left out while it has its first value, or that which another gives it.
 * @param {HTMLElement} main
 * @param {Kept[]} controls
 */
export function keepInAddress(main, controls) {
  // Those with setters come first, as the rest may follow from them.
  controls.sort((a, b) => +!a.setter - +!b.setter);
  const value = (/** @type {Kept} */ { player, name }) => player.values.named(name).data;
  const now = (/** @type {Kept} */ control) => spelled(control.setter, value(control));
  const defaults = controls.map(now);
  const expected = (/** @type {number} */ place) => {
    const sources = controls.filter(
      (source, i) => !controls[place].setter && now(source) !== defaults[i],
    );
    for (const { player, setter } of sources) {
      const pair = setter?.then.find(([target]) => player.nameOf(target) === controls[place].name);
      if (pair) return spelled(undefined, player.values.get(pair[1]).data);
    }
    return defaults[place];
  };
  const present = () => {
    const pairs = [...new URLSearchParams(location.hash.slice(1))];
    return new URLSearchParams(pairs.filter(([, text]) => text));
  };
  const read = () => {
    // A link to a heading says nothing of the settings, so they are written again.
    if (location.hash && !location.hash.includes("=")) return store();
    const link = present();
    const unused = new Map(link);
    controls.forEach((control, i) => {
      const { player, setter, name, key } = control;
      const fits = (/** @type {string} */ text) => understood(setter, text, value(control).length);
      const asked = link.get(key);
      const text = asked && fits(asked) && unused.delete(key) ? asked : expected(i);
      const numbers = text !== now(control) && fits(text);
      if (numbers && setter) player.apply(setter, numbers);
      else if (numbers) player.change(name, numbers);
    });
    // An address stands for a run from its start, and not for what was trained before it came.
    const left = [...unused].map((pair) => pair.join("=").slice(0, 60)).join(", ");
    const warning = left && `This address does not fit this page, so these are left out: ${left}.`;
    for (const player of new Set(controls.map(({ player }) => player))) {
      player.playback?.rewind(warning);
    }
  };
  const store = () => {
    const link = present();
    controls.forEach((control, i) => {
      if (now(control) === expected(i)) link.delete(control.key);
      else link.set(control.key, now(control));
    });
    if (String(link) === String(present())) return;
    const text = String(link).replaceAll("%2C", ",").replaceAll("%7E", "~");
    history.replaceState(null, "", `${location.href.split("#")[0]}#${text}`);
  };
  let [recent, isDue] = [0, false];
  const soon = () => {
    isDue = recent >= MOST_CHANGES;
    if (isDue) return;
    recent++;
    store();
    setTimeout(() => {
      recent--;
      if (isDue) soon();
    }, SPAN);
  };
  addEventListener("hashchange", read);
  read();
  main.addEventListener("settings", soon);
}

/** Keeps a figure's settings in the page's address, so that a link can share them. */

/**
 * A widget's value as it stands in a link.
 * @type {(widget: Setter, numbers: Float64Array) => string}
 */
const spelled = ({ kind, options }, numbers) =>
  kind === "Choice" ? options[numbers[0]] : numbers.join(",");

/**
 * The value that a link's text stands for, if the widget itself could have set it.
 * @type {(widget: Setter, text: string) => number[] | undefined}
 */
function understood({ kind, options, low = 0, high = 1 }, text) {
  if (kind === "Choice") return options.includes(text) ? [options.indexOf(text)] : undefined;
  const [numbers, most] = [text.split(",").map(Number), kind === "Button" ? 1e6 : high];
  const fits = numbers.every((n) => n >= low && n <= most && (kind === "Slider" || n % 1 === 0));
  return fits && (kind !== "Toggles" || numbers.includes(1)) ? numbers : undefined;
}

/**
 * @param {import("./player.js").Player} player
 * @param {string} prefix tells apart the settings of several figures
 */
export function keepInAddress(player, prefix) {
  const { widgets } = player.scene;
  const keys = widgets.map(({ control }) => prefix + player.nameOf(control));
  const now = () => widgets.map((w) => spelled(w, player.values.get(w.control).data));
  const defaults = now();
  const present = () => {
    const pairs = [...new URLSearchParams(location.hash.slice(1))];
    return new URLSearchParams(pairs.filter(([, text]) => text));
  };
  const read = () => {
    // A link to a heading says nothing of the settings.
    if (location.hash && !location.hash.includes("=")) return;
    const [link, texts] = [present(), now()];
    const values = widgets.map((widget, i) => {
      const text = link.get(keys[i]) ?? defaults[i];
      return text === texts[i] ? undefined : understood(widget, text);
    });
    for (const [i, value] of values.entries()) if (value) player.apply(widgets[i], value);
  };
  player.root.addEventListener("settings", () => {
    const link = present();
    now().forEach((text, i) => {
      if (text === defaults[i]) link.delete(keys[i]);
      else link.set(keys[i], text);
    });
    if (String(link) !== String(present())) {
      history.replaceState(null, "", `${location.href.split("#")[0]}#${link}`);
    }
  });
  addEventListener("hashchange", read);
  read();
}

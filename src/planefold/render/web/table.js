/** A table that is searched, sorted, chosen from and downloaded. */

import { asCsv, byColumn, cellText, holding, searchable, sortKeys, wordsOf } from "./cells.js";
import { button, element, write } from "./dom.js";
import { clamp, thousands } from "./numbers.js";
import { thumbnailOf } from "./paint.js";

/** Rows are added this many at a time, as the reader nears the end of those there. */
const BATCH = 30;
/** A column whose texts are this long wraps, and takes the room that is left. */
const LONG_TEXT = 40;
/** Changes that come sooner than this after the last, in milliseconds, are those of a drag. */
const DRAG_GAP = 100;
/** @type {Record<string, number>} */
const STEPS = { ArrowUp: -1, ArrowDown: 1, PageUp: -10, PageDown: 10 };

/**
 * A class's colour and shape, as `class_colour` and `class_shape` give them.
 * @type {(index: number, theme: string) => HTMLElement}
 */
function classMarker(index, theme) {
  const { palettes, classes, shapes } = LOOK;
  const corners = shapes[index % shapes.length].map(
    ([x, y]) => `${0.5 + x / 1.5}em ${0.5 - y / 1.5}em`,
  );
  const marker = element("i", { className: "pf-marker" });
  marker.style.background = palettes[theme][classes[index % classes.length]];
  marker.style.clipPath = `polygon(${corners})`;
  return marker;
}

export class TableView {
  /**
   * @param {Player} player
   * @param {Table} table
   */
  constructor(player, table) {
    this.player = player;
    this.table = table;
    /** The column that the reader sorts by, or −1, and which way. */
    this.sorting = { column: -1, way: 1 };
    /** The positions of the rows now listed, in order. @type {number[]} */
    this.rows = [];
    /** What they were worked out from. @type {unknown[]} */
    this.inputs = [];
    /** When they were last out of date, in milliseconds. */
    this.changed = -DRAG_GAP;
    this.isStale = true;
    /** `found`, as this table's search left it. */
    this.told = this.found;

    this.title = element("div", { className: "pf-table-title" });
    this.count = element("div", { className: "pf-table-count", ariaLive: "polite" });
    const [type, name] = table.download ? ["search", "Search"] : ["text", "Find"];
    this.search = element("input", { type, placeholder: name, ariaLabel: name });
    this.first = element("input", { type: "number", min: 1, placeholder: "all" });
    this.search.addEventListener("input", () => this.find());
    this.first.addEventListener("input", () => this.list());
    this.headings = table.columns.map(({ name }, k) =>
      element(
        "th",
        { scope: "col" },
        button(name, () => this.sortBy(k)),
      ),
    );
    const picture = table.pictures ? [element("th", { scope: "col", ariaLabel: "picture" })] : [];
    this.body = element("tbody");
    this.grid = element(
      "table",
      {},
      element("thead", {}, element("tr", {}, ...picture, ...this.headings)),
      this.body,
    );
    this.scroller = element("div", { className: "pf-scroller" }, this.grid);
    this.scroller.addEventListener("scroll", () => {
      const { scrollTop, scrollHeight, clientHeight } = this.scroller;
      if (scrollTop + 2 * clientHeight > scrollHeight) this.extend();
    });
    const isLong = !!table.download || this.values[0].length > BATCH;
    const tools = element("div", { className: "pf-tools" }, isLong ? this.search : "");
    if (table.download) {
      const download = button("Download", () => this.download());
      tools.append(element("label", {}, "First ", this.first), download);
    }
    const top = element("div", {}, this.title, this.count);
    const head = element("div", { className: "pf-table-head" }, top, tools);
    this.node = element("div", { className: "pf-table" }, head, this.scroller);
    this.node.classList.toggle("pf-wide", table.wide);
    this.node.classList.toggle("pf-pictured", !!table.pictures);
    this.node.classList.toggle("pf-searched", isLong);
    this.node.style.setProperty("--lines", String(Math.min(table.lines, this.values[0].length)));
    if (table.control !== undefined) this.letChoose();
    player.refreshers.push(() => this.refresh());
    player.resetters.push(() => this.reset());
  }

  /** Each column's values. */
  get values() {
    return this.table.columns.map(({ values }) => this.player.values.get(values).data);
  }

  /** The mask of found rows that linked figures share, if they do. */
  get found() {
    const { player, table } = this;
    return table.found === undefined
      ? undefined
      : player.values.settings.get(player.nameOf(table.found));
  }

  /** @type {(id: number, row: number) => any} */
  at(id, row) {
    const { data } = this.player.values.get(id);
    return data[data.length === 1 ? 0 : row];
  }

  refresh() {
    const { player, table } = this;
    write(this.title, player.values.item(table.title));
    this.grid.ariaLabel = this.title.textContent;
    // A linked figure's Reset has put back what was found, so the search goes too.
    if (this.search.value && this.found !== this.told)
      [this.search.value, this.isStale] = ["", true];
    const ids = [table.note, table.listed, table.rank, ...table.columns.map((c) => c.values)];
    const inputs = [player.theme, ...ids.map((id) => player.values.get(id))];
    if (inputs.some((input, k) => input !== this.inputs[k])) {
      [this.inputs, this.isStale] = [inputs, true];
      // Laying rows out takes longer than a frame, so in a drag it waits for a pause.
      const isDragged = performance.now() - this.changed < DRAG_GAP && this.rows.length > BATCH;
      this.changed = performance.now();
      if (isDragged) return player.catchUp();
    }
    if (this.isStale) this.list();
    this.markChosen();
  }

  /** List what the search finds, and tell the page's other figures. */
  find() {
    const { player, table } = this;
    const found = new Float64Array(this.values[0].length);
    for (const row of this.list()) found[row] = 1;
    if (table.found !== undefined) player.change(player.nameOf(table.found), found);
    this.told = this.found;
  }

  /** Work out which rows are listed, say so, and show the first. Returns all that match. */
  list() {
    const { table } = this;
    this.isStale = false;
    const query = searchable(this.search.value).trim();
    const found = this.matching();
    const rows = this.sorted(found.filter((row) => this.at(table.listed, row) > 0));
    // A number is most likely a row's own, so that row comes first, whatever is selected.
    const key = Number(/^(?:row )?(?!0\d)([\d,]+)$/.exec(query)?.[1].replaceAll(",", ""));
    const own = table.missing ? this.player.values.get(table.keys).data.indexOf(key) : -1;
    const all = own < 0 ? rows : [own, ...rows.filter((row) => row !== own)];
    this.rows = this.first.valueAsNumber >= 1 ? all.slice(0, this.first.valueAsNumber) : all;

    const [held, hidden] = [this.values[0].length, found.length - rows.length];
    const some = this.rows.length < held ? `${thousands(this.rows.length)} of` : "all";
    const isLacking = query && own < 0 && (key >= 0 || !found.length);
    const said = [
      table.download && `Listing ${some} ${thousands(held)}.`,
      query && hidden && `Outside the selection, ${thousands(hidden)} more match.`,
      isLacking && table.missing && (key >= 0 ? `Row ${key} is not here.` : "No row here matches."),
      isLacking ? table.missing : !query && this.player.values.item(table.note),
    ];
    write(this.count, said.filter(Boolean).join(" "));
    this.grid.ariaRowCount = String(this.rows.length + 1);
    this.body.replaceChildren();
    this.scroller.scrollTop = 0;
    this.extend();
    return found;
  }

  /** The rows that hold every word of the search. If none does, some words may name columns. */
  matching() {
    const [words, { columns }] = [wordsOf(this.search.value), this.table];
    const rows = this.holdingAll(words.map((word) => [word, columns]));
    const named = byColumn(words, columns);
    return rows.length || named.length === words.length ? rows : this.holdingAll(named);
  }

  /** @param {[string, TableColumn[]][]} wanted each word, and the columns that may hold it */
  holdingAll(wanted) {
    const { values } = this.player;
    let rows = Array.from(this.values[0], (_, row) => row);
    for (const [word, columns] of wanted) {
      const tests = columns.map((c) => holding(c, values.get(c.values), word));
      rows = rows.filter((row) => tests.some((holds) => holds(row)));
    }
    return rows;
  }

  /**
   * Empty cells come last either way.
   * @param {number[]} rows
   */
  sorted(rows) {
    const { column, way } = this.sorting;
    const rank = this.player.values.get(this.table.rank).data;
    if (column < 0) return rank.length > 1 ? rows.sort((a, b) => rank[a] - rank[b]) : rows;
    const keys = sortKeys(this.table.columns[column], this.values[column]);
    const isEmpty = (/** @type {number} */ row) => keys[row] === "" || Number.isNaN(keys[row]);
    const full = rows.filter((row) => !isEmpty(row));
    full.sort((a, b) => (keys[a] < keys[b] ? -way : keys[a] > keys[b] ? way : 0));
    return [...full, ...rows.filter(isEmpty)];
  }

  /**
   * Shares start from the highest, as the likeliest rows are what a reader looks for.
   * @param {number} column
   */
  sortBy(column) {
    const start = this.table.columns[column].percent ? -1 : 1;
    this.sorting = { column, way: this.sorting.column === column ? -this.sorting.way : start };
    for (const [k, heading] of this.headings.entries()) {
      heading.ariaSort = k !== column ? null : this.sorting.way > 0 ? "ascending" : "descending";
    }
    this.list();
  }

  extend() {
    const [start, { values }] = [this.body.rows.length, this];
    const added = this.rows.slice(start, start + BATCH);
    this.body.append(...added.map((row) => this.line(row, values)));
    if (!start && added.length && this.table.control !== undefined) this.body.rows[0].tabIndex = 0;
    this.markChosen();
  }

  /** @type {(row: number, values: any[][]) => HTMLElement} */
  line(row, values) {
    const { pictures, columns } = this.table;
    const cells = columns.map((column, k) => {
      const [value, text] = [values[k][row], cellText(column, values[k][row])];
      const isNumber = typeof value === "number" && !column.labels.length;
      const className = isNumber ? "pf-number" : text.length > LONG_TEXT ? "pf-long" : "";
      this.headings[k].classList.toggle("pf-number", isNumber);
      const cell = element("td", { className }, text);
      if (column.are_classes && text) cell.prepend(classMarker(value, this.player.theme));
      return cell;
    });
    if (pictures) {
      const [images, place] = [pictures[0], this.at(pictures[1], row)];
      const picture = place < 0 ? "" : thumbnailOf(this.player.values.get(images), place);
      cells.unshift(element("td", { className: "pf-picture" }, picture));
    }
    return element("tr", this.table.control === undefined ? {} : { tabIndex: -1 }, ...cells);
  }

  markChosen() {
    const { control, keys } = this.table;
    if (control === undefined) return;
    const chosen = this.player.values.item(control);
    for (const [k, line] of [...this.body.rows].entries()) {
      line.ariaCurrent = this.at(keys, this.rows[k]) === chosen ? "true" : null;
    }
  }

  /** By a click, by Enter or Space on a row, or by Enter in the search box. Arrows move. */
  letChoose() {
    const { player, table, body } = this;
    const placeOf = (/** @type {Event} */ { target }) =>
      /** @type {Element} */ (target).closest("tr")?.sectionRowIndex ?? 0;
    const choose = (/** @type {number} */ place) => {
      if (place < this.rows.length) player.apply(table, this.at(table.keys, this.rows[place]));
    };
    this.node.classList.add("pf-choosable");
    body.addEventListener("click", (event) => choose(placeOf(event)));
    body.addEventListener("focusin", (event) => {
      for (const line of body.rows) line.tabIndex = line === event.target ? 0 : -1;
    });
    body.addEventListener("keydown", (event) => {
      const [place, step] = [placeOf(event), STEPS[event.key]];
      if (step) {
        if (place + step >= body.rows.length) this.extend();
        body.rows[clamp(place + step, 0, body.rows.length - 1)].focus();
      } else if (event.key === "Enter" || event.key === " ") choose(place);
      else return;
      event.preventDefault();
    });
    this.search.addEventListener("keydown", ({ key }) => key === "Enter" && choose(0));
  }

  download() {
    if (this.isStale) this.list();
    const text = asCsv(this.table.columns, this.values, this.rows);
    // Without the mark, Excel reads UTF-8 as another encoding.
    const mark = /[^\0-\x7f]/.test(text) ? "\ufeff" : "";
    const href = URL.createObjectURL(new Blob([mark, text], { type: "text/csv" }));
    element("a", { href, download: `${this.table.download}.csv` }).click();
    setTimeout(() => URL.revokeObjectURL(href), 60_000);
  }

  /** Forget the search and the order. */
  reset() {
    this.search.value = this.first.value = "";
    this.sorting = { column: -1, way: 1 };
    for (const heading of this.headings) heading.ariaSort = null;
    this.isStale = true;
  }
}

/** What `render/wire.py` sends. A number that stands for a value is the position of a node. */

/** An array, flat, with its last axis varying fastest. */
interface Value {
  shape: number[];
  data: any;
}

type SceneNode = [op: string, args: number[], options: any];

interface Mark {
  kind: "Points" | "Paths" | "Image" | "Thumbnails" | "Text";
  name: string;
  columns: Record<string, number>;
}

interface Viewport {
  window: number;
  box: number[];
  marks: Mark[];
}

/** A widget or a gesture; see `scene/controls.py` for each kind's fields. */
interface Setter {
  kind: string;
  control: number;
  then: [number, number][];
  [field: string]: any;
}

interface Panel {
  size: number[];
  title: string;
  viewports: Viewport[];
  gestures: Setter[];
}

interface TableColumn {
  name: string;
  values: number;
  labels: string[];
  decimals?: number;
  percent: boolean;
  are_classes: boolean;
}

/** See `scene/table.py`. It has no `control` if no row can be chosen. */
interface Table extends Setter {
  columns: TableColumn[];
}

interface Loop {
  step: [number, number][];
  record: [number, number][];
  pace: number;
  stride: number;
  text: number;
  fault: number;
  safe: number;
  restarts: string[];
  guide: Record<string, string>;
}

interface Scene {
  title: string;
  caption: string;
  hint: string;
  notes: string[];
  status: number;
  legend: { label: string; viewport: Viewport; when: number }[];
  widgets: Setter[];
  panels: Panel[];
  tables: Table[];
  settings: Record<string, number>;
  loop: Loop | null;
  nodes: SceneNode[];
}

type Player = import("./player.js").Player;
type Evaluator = import("./formula.js").Evaluator;

/** Python writes this ahead of the script. */
declare const LOOK: { palettes: Record<string, string[]>; shapes: number[][][]; classes: number[]; font: string; text: number };

// Where each element of a tensor lies in a picture of rows and columns.

import { type Position, type Shape, sizeOf } from "./tensor";

export type Arrangement =
  | { kind: "slice"; rows: number; columns: number }
  | { kind: "matrix"; split: number }
  | { kind: "nchw" | "nhwc" };

/** One digit of a row's or a column's number, which moves `step` places along `axis`. */
interface Digit {
  axis: number;
  size: number;
  step: number;
  gap: 0 | 1; // Empty cells after each run of it.
}

export interface Cell {
  row: number;
  column: number;
}

function decode(digits: Digit[], number: number, start: Position): Position | undefined {
  const position = [...start];
  for (const { axis, size, step, gap } of digits.toReversed()) {
    const digit = number % (size + gap);
    if (digit >= size) return undefined;
    position[axis] += digit * step;
    number = Math.floor(number / (size + gap));
  }
  return position;
}

const encode = (digits: Digit[], position: Position) =>
  digits.reduce(
    (number, { axis, size, step, gap }) =>
      number * (size + gap) + (Math.floor(position[axis] / step) % size),
    0,
  );

const extent = (digits: Digit[]) =>
  sizeOf(digits.map(({ size, gap }) => size + gap)) - (digits.at(-1)?.gap ?? 0);

/** A cell's position is the sum of its row's and its column's. */
export class Layout {
  readonly rows: number;
  readonly columns: number;
  /** The axes that the picture does not show. */
  readonly fixed: number[];
  /** The axis that runs through both rows and columns, if any. Its last row may be short. */
  readonly wrapped: number | undefined;
  private readonly origin: Position;

  constructor(
    readonly shape: Shape,
    private readonly down: Digit[],
    private readonly across: Digit[],
    through: Position,
  ) {
    const has = (digits: Digit[], axis: number) => digits.some((digit) => digit.axis === axis);
    [this.rows, this.columns] = [extent(down), extent(across)];
    this.fixed = [...shape.keys()].filter((axis) => !has(down, axis) && !has(across, axis));
    this.wrapped = [...shape.keys()].find((axis) => has(down, axis) && has(across, axis));
    this.origin = through.map((index, axis) => (this.fixed.includes(axis) ? index : 0));
  }

  /** The same for layouts of one tensor that show the same picture. */
  get identity(): string {
    return JSON.stringify([this.down, this.across, this.origin]);
  }

  rowAt(row: number): Position | undefined {
    return decode(this.down, row, this.origin);
  }

  columnAt(column: number): Position | undefined {
    return decode(this.across, column, Array<number>(this.shape.length).fill(0));
  }

  positionAt({ row, column }: Cell): Position | undefined {
    if (row < 0 || row >= this.rows || column < 0 || column >= this.columns) return undefined;
    const start = this.rowAt(row);
    const position = start && decode(this.across, column, start);
    return position?.every((index, axis) => index < this.shape[axis]) ? position : undefined;
  }

  cellOf(position: Position): Cell {
    return { row: encode(this.down, position), column: encode(this.across, position) };
  }
}

/** The first axis of the columns that makes the flattened matrix most nearly square. */
export function squarestSplit(shape: Shape): number {
  const skew = (split: number) =>
    Math.abs(Math.log(sizeOf(shape.slice(0, split)) / sizeOf(shape.slice(split))));
  return [...shape.keys()].reduce((best, split) => (skew(split) <= skew(best) ? split : best), 0);
}

/** The picture that passes `through` a position. Below rank 2 there is only one arrangement. */
export function arrange(shape: Shape, how: Arrangement, through: Position): Layout {
  const along = (axis: number, gap: 0 | 1 = 0): Digit => ({
    axis,
    size: shape[axis],
    step: 1,
    gap,
  });
  const wrap = (axis: number, width: number): [Digit, Digit] => [
    { axis, size: Math.ceil(shape[axis] / width), step: width, gap: 0 },
    { axis, size: width, step: 1, gap: 0 },
  ];
  const make = (down: Digit[], across: Digit[]) => new Layout(shape, down, across, through);
  const rank = shape.length;
  if (rank === 0) return make([], []);
  if (rank === 1) {
    const width = Math.max(8, 2 ** Math.ceil(Math.log2(shape[0]) / 2));
    const [down, across] = wrap(0, Math.min(shape[0], width));
    return make([down], [across]);
  }
  if (how.kind === "slice") return make([along(how.rows)], [along(how.columns)]);
  if (how.kind === "matrix") {
    const all = shape.map((_, axis) => along(axis));
    return make(all.slice(0, how.split), all.slice(how.split));
  }
  const [c, h, w] = (how.kind === "nchw" ? [3, 2, 1] : [1, 3, 2]).map((back) => rank - back);
  const [down, across] = wrap(c, Math.ceil(Math.sqrt(shape[c])));
  return make([down, along(h, 1)], [across, along(w, 1)]);
}

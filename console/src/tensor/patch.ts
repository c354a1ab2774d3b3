// A part of a picture, with its values.

import type { Cell, Layout } from "./layout";
import { offsetOf, type Position, type Tensor } from "./tensor";

/** The flat offsets of some rows and columns, in a tensor of the given strides. */
export type Picker = (strides: number[]) => { rows: number[]; columns: number[] };

/** Reads the matrix whose [i, j] is the element at rows[i] + columns[j]. */
export type Reader = (pick: Picker) => Promise<Tensor>;

/** `count` rows or columns, every `step` from `first`. */
export interface Span {
  first: number;
  step: number;
  count: number;
}

export interface Patch {
  rows: Span;
  columns: Span;
  values: Tensor;
  /** False for a cell that shows no element, such as the gap between two channels. */
  holds: (row: number, column: number) => boolean;
}

/** At most `most` of [begin, end), evenly spaced. */
export function spanOf(begin: number, end: number, most: number): Span {
  const step = Math.max(1, Math.ceil((end - begin) / most));
  const first = begin - (step === 1 ? 0 : begin % step);
  return { first, step, count: Math.max(0, Math.ceil((end - first) / step)) };
}

/** All of a picture if it has at most `budget` cells, and otherwise an even sample of it. */
export function overviewOf({ rows, columns }: Layout, budget: number): [Span, Span] {
  const longest = Math.max(1 << 16, budget >> 4);
  const side = rows * columns <= budget ? longest : Math.ceil(Math.sqrt(budget / 2));
  return [spanOf(0, rows, side), spanOf(0, columns, side)];
}

export async function readPatch(read: Reader, layout: Layout, rows: Span, columns: Span) {
  const lines = ({ first, step, count }: Span, at: (line: number) => Position | undefined) =>
    Array.from({ length: count }, (_, i) => at(first + i * step));
  const down = lines(rows, (row) => layout.rowAt(row));
  const across = lines(columns, (column) => layout.columnAt(column));
  const values = await read((strides) => ({
    rows: down.map((position) => offsetOf(position ?? [], strides)),
    columns: across.map((position) => offsetOf(position ?? [], strides)),
  }));
  const { wrapped, shape } = layout;
  const holds = (row: number, column: number) => {
    const a = down[row];
    const b = across[column];
    return !!a && !!b && (wrapped === undefined || a[wrapped] + b[wrapped] < shape[wrapped]);
  };
  return { rows, columns, values, holds } satisfies Patch;
}

/** Where in `values` a cell of the picture is, if the patch has that very cell. */
export function indexIn({ rows, columns, holds }: Patch, cell: Cell): number | undefined {
  const row = (cell.row - rows.first) / rows.step;
  const column = (cell.column - columns.first) / columns.step;
  return holds(row, column) ? row * columns.count + column : undefined;
}

export const isExact = ({ rows, columns }: Patch) => rows.step === 1 && columns.step === 1;

// Values into RGBA float textures: four neighbouring columns to a texel.

import type { Patch } from "./patch";

/** Finite values are kept within this, which leaves what is below it to mark an empty cell. */
const LARGEST = 1e38;
export const EMPTY = -3e38;

export interface Tile {
  /** The part of the patch that it holds. */
  row: number;
  column: number;
  rows: number;
  columns: number;
  /** In texels. Its height is `rows`. */
  width: number;
  texels: Float32Array;
}

function packTile(patch: Patch, unit: number, part: Omit<Tile, "width" | "texels">): Tile {
  const width = Math.ceil(part.columns / 4);
  const texels = new Float32Array(4 * width * part.rows).fill(EMPTY);
  for (let i = 0; i < part.rows; i++) {
    const start = (part.row + i) * patch.columns.count + part.column;
    for (let j = 0; j < part.columns; j++) {
      if (!patch.holds(part.row + i, part.column + j)) continue;
      const value = Number(patch.values.data[start + j]);
      texels[4 * width * i + j] = Number.isFinite(value)
        ? Math.max(-LARGEST, Math.min(value / unit, LARGEST))
        : value;
    }
  }
  return { ...part, width, texels };
}

/** Tiles of at most `maxSize` texels a side. Values are divided by `unit`, to fit in float32. */
export function pack(patch: Patch, maxSize: number, unit = 1): Tile[] {
  const tiles = [];
  for (let row = 0; row < patch.rows.count; row += maxSize) {
    for (let column = 0; column < patch.columns.count; column += 4 * maxSize) {
      const rows = Math.min(maxSize, patch.rows.count - row);
      const columns = Math.min(4 * maxSize, patch.columns.count - column);
      tiles.push(packTile(patch, unit, { row, column, rows, columns }));
    }
  }
  return tiles;
}

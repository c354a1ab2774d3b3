import { expect, test } from "vitest";

import { arrange, type Arrangement } from "./layout";
import { parseNpy, toNpy } from "./npy";
import { EMPTY, pack } from "./pack";
import { overviewOf, readPatch } from "./patch";
import { exactText, makeTensor, positionOf, type Shape, sizeOf, stridesOf } from "./tensor";

const counting = (shape: Shape) =>
  makeTensor("float32", shape, Float32Array.from(Array(sizeOf(shape)).keys()).buffer);

test.for<[Shape, Arrangement]>([
  [[], { kind: "matrix", split: 0 }],
  [[37], { kind: "matrix", split: 0 }],
  [[7, 19], { kind: "slice", rows: 1, columns: 0 }],
  [[5, 3, 7], { kind: "nchw" }],
  [[1, 3, 2, 7], { kind: "nhwc" }],
  [[2, 3, 1, 5, 3], { kind: "matrix", split: 2 }],
])("tiles hold each element of %j once, in its cell", async ([shape, how]) => {
  const layout = arrange(shape, how, positionOf(0, shape));
  // Of a tensor in which each value is its own flat index.
  const read: Parameters<typeof readPatch>[0] = (pick) => {
    const { rows, columns } = pick(stridesOf(shape));
    const values = Float32Array.from(rows.flatMap((row) => columns.map((column) => row + column)));
    return Promise.resolve(makeTensor("float32", [rows.length, columns.length], values.buffer));
  };
  const seen = [];
  for (const tile of pack(await readPatch(read, layout, ...overviewOf(layout, 1e6)), 3)) {
    expect(Math.max(tile.width, tile.rows)).toBeLessThanOrEqual(3);
    for (const [i, value] of tile.texels.entries()) {
      if (value === Math.fround(EMPTY)) continue;
      const row = tile.row + Math.floor(i / (4 * tile.width));
      const cell = { row, column: tile.column + (i % (4 * tile.width)) };
      expect(layout.cellOf(positionOf(value, shape))).toEqual(cell);
      expect(layout.positionAt(cell)).toEqual(positionOf(value, shape));
      seen.push(value);
    }
  }
  expect(seen.sort((a, b) => a - b)).toEqual([...counting(shape).data]);
});

test.for<[Shape]>([[[]], [[0]], [[3]], [[2, 3, 4]]])(".npy keeps %j", async ([shape]) => {
  expect(parseNpy(await toNpy(counting(shape)).arrayBuffer())).toEqual(counting(shape));
});

test("a float32 is written with the fewest digits that tell it apart", () => {
  const values = Float32Array.of(0.1, 1 + 2 ** -23, -0, NaN, 1e-45);
  const tensor = makeTensor("float32", [5], values.buffer);
  const texts = [...values.keys()].map((i) => exactText(tensor, i));
  expect(texts).toEqual(["0.1", "1.0000001", "-0", "NaN", "1e-45"]);
});

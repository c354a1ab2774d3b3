// Tensors to look at, wherever they are: in a dump, in this page, or one minus another.

import { call, json } from "../api/client";
import { query } from "../route";
import { broadcast } from "./broadcast";
import { arrange, squarestSplit } from "./layout";
import { parseNpy, toNpy } from "./npy";
import { overviewOf, type Reader, readPatch, spanOf } from "./patch";
import { makeTensor, positionOf, type Shape, sizeOf, stridesOf, type Tensor } from "./tensor";

/** As the server computes them. Places are flat indices. */
export interface Figures {
  dtype: string;
  shape: Shape;
  zeros: number;
  nan: number;
  pos_inf: number;
  neg_inf: number;
  first_nan: number | null;
  first_inf: number | null;
  finite:
    | (Record<"min" | "max" | "mean" | "argmin" | "argmax", number> & {
        norm: number | null;
        histogram: number[];
      })
    | null;
}

export interface Source {
  figures: Figures;
  /** The figures are of a sample, and so their places mean nothing. */
  sampled?: boolean;
  read: Reader;
  download?: () => Promise<Blob>;
}

/** The largest difference that is worked out whole. */
const MAX_WHOLE = 2 << 20;

const figuresOf = (tensor: Tensor) => json<Figures>("weir/figures", toNpy(tensor));

export async function dumpSource(dump?: string, operator?: string, tensor?: string) {
  const which = query({ dump, operator, tensor });
  const figures = await json<Figures>(`weir/dumps/figures${which}`);
  const read: Reader = async (pick) => {
    const slice = JSON.stringify(pick(stridesOf(figures.shape)));
    return parseNpy(await (await call(`weir/dumps/slice${which}`, slice)).arrayBuffer());
  };
  const download = async () => (await call(`weir/dumps/tensor${which}`)).blob();
  return { figures, read, download } satisfies Source;
}

function readerOf({ dtype, shape, data }: Tensor): Reader {
  return (pick) => {
    const { rows, columns } = pick(stridesOf(shape));
    const part = makeTensor(dtype, [rows.length, columns.length]);
    let out = 0;
    for (const row of rows) {
      for (const column of columns) {
        if (row + column < data.length) part.data[out] = data[row + column];
        out++;
      }
    }
    return Promise.resolve(part);
  };
}

export async function localSource(tensor: Tensor): Promise<Source> {
  const download = () => Promise.resolve(toNpy(tensor));
  return { figures: await figuresOf(tensor), read: readerOf(tensor), download };
}

function subtract(a: Tensor, b: Tensor): Tensor {
  const result = makeTensor("float64", a.shape);
  for (let i = 0; i < result.data.length; i++) {
    const x = a.data[i];
    const y = b.data[i];
    const wide = typeof x === "bigint" && typeof y === "bigint";
    result.data[i] = wide ? Number(x - y) : Number(x) - Number(y);
  }
  return result;
}

/** `a` minus `b`, in float64. `axis` is as for broadcast(). */
export async function differenceSource(a: Source, b: Source, axis?: number): Promise<Source> {
  const { shape, strides } = broadcast(a.figures.shape, b.figures.shape, axis);
  const size = sizeOf(shape);
  if (size === 0) return localSource(makeTensor("float64", shape));
  const read: Reader = async (pick) => {
    const [x, y] = await Promise.all([a, b].map((each, i) => each.read(() => pick(strides[i]))));
    return subtract(x, y);
  };
  const flat = arrange(
    shape,
    { kind: "matrix", split: squarestSplit(shape) },
    positionOf(0, shape),
  );
  if (size > MAX_WHOLE) {
    const { values } = await readPatch(read, flat, ...overviewOf(flat, MAX_WHOLE));
    return { figures: { ...(await figuresOf(values)), shape }, sampled: true, read };
  }
  const all = (count: number) => spanOf(0, count, count);
  const { values } = await readPatch(read, flat, all(flat.rows), all(flat.columns));
  return localSource({ ...values, shape, data: values.data.subarray(0, size) });
}

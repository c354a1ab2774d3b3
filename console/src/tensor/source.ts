// Tensors to look at, wherever they are: on the server, or in this page.

import { call, json } from "../api/client";
import { type Params, query } from "../route";
import { parseNpy, toNpy } from "./npy";
import type { Reader } from "./patch";
import { makeTensor, type Shape, stridesOf, type Tensor } from "./tensor";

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
  read: Reader;
  download: () => Promise<Blob>;
}

const figuresOf = (tensor: Tensor) => json<Figures>("weir/figures", toNpy(tensor));

/** `params` name a tensor of a dump, and perhaps another to subtract. */
export async function dumpSource(params: Params) {
  const which = query(params);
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

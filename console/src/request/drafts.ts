// What the form holds of each input, and the tensor that comes of it.

import type { Port } from "../api/models";
import { asError } from "../api/resource";
import { count, list } from "../format";
import { parseNpy } from "../tensor/npy";
import { type Shape, sizeOf } from "../tensor/tensor";
import { channelsOf, imageTensor, type Scaling } from "./image";
import { elementsOf, type WireTensor } from "./wire";

export interface Draft {
  from: "random" | "values" | "npy" | "image";
  shape: string;
  values: string;
  scaling: Scaling;
  file?: File;
}

const MAX_ELEMENTS = 4 << 20;

export function firstDraft({ shape, datatype }: Port): Draft {
  const length = channelsOf(shape) && shape.length === 4 ? 224 : 8;
  return {
    from: datatype === "BYTES" ? "values" : "random",
    shape: shape.map((size, axis) => (size >= 0 ? size : axis === 0 ? 1 : length)).join(", "),
    values: "",
    scaling: datatype.includes("INT") ? "raw" : "imagenet",
  };
}

function checked(shape: Shape): Shape {
  if (sizeOf(shape) <= MAX_ELEMENTS) return shape;
  throw new Error(`the form sends up to ${count(MAX_ELEMENTS)} elements, got ${list(shape)}`);
}

const wordsOf = (text: string) => text.split(/[\s,[\]()]+/).filter(Boolean);

export function parseShape(text: string): Shape {
  if (wordsOf(text).every((word) => /^\d+$/.test(word))) return checked(wordsOf(text).map(Number));
  throw new Error(`a shape is whole numbers with commas between, got '${text}'`);
}

function parseElement(word: string) {
  if (/^-?\d+$/.test(word)) return BigInt(word);
  if (/^(true|false)$/i.test(word)) return Number(/^t/i.test(word));
  const number = Number(word.replace(/inf(inity)?$/i, "Infinity"));
  if (Number.isNaN(number) && !/^nan$/i.test(word)) throw new Error(`'${word}' is not a number`);
  return number;
}

/** Floats are from -1 to 1. Integers are 0 or 1, which suits a mask and any table of ids. */
function randomElement({ name, datatype }: Port): number {
  if (/^(FP|BF)/.test(datatype)) return Number((2 * Math.random() - 1).toFixed(3));
  return /mask/i.test(name) ? 1 : Math.round(Math.random());
}

async function fill(port: Port, draft: Draft): Promise<Pick<WireTensor, "shape" | "data">> {
  const { from, file, values } = draft;
  if (from === "npy" || from === "image") {
    if (!file) throw new Error("choose a file");
    const tensor =
      from === "npy"
        ? parseNpy(await file.arrayBuffer())
        : await imageTensor(file, parseShape(draft.shape), draft.scaling);
    return { shape: checked(tensor.shape), data: elementsOf(tensor) };
  }
  const shape = parseShape(draft.shape);
  if (from === "random") {
    return { shape, data: Array.from({ length: sizeOf(shape) }, () => randomElement(port)) };
  }
  const lines = values.replace(/\n$/, "").split("\n");
  return { shape, data: port.datatype === "BYTES" ? lines : wordsOf(values).map(parseElement) };
}

export async function inputOf(port: Port, draft: Draft): Promise<WireTensor> {
  try {
    return { name: port.name, datatype: port.datatype, ...(await fill(port, draft)) };
  } catch (thrown) {
    throw new Error(`input '${port.name}': ${asError(thrown).message}`, { cause: thrown });
  }
}

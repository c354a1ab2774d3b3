import { dump, type DType as Code, parse } from "npyjs";
import { reshape } from "npyjs/reshape";

import { isDType, makeTensor, sizeOf, type Tensor, widthOf } from "./tensor";

const CUT_SHORT = "the .npy file's header is cut short";
const KINDS: Record<string, string | undefined> = { f: "float", i: "int", u: "uint" };

/** npyjs refuses big-endian and unaligned elements, so it gets a copy that calls them bytes. */
function parseAsBytes(file: ArrayBuffer, descr: RegExpExecArray) {
  const copy = new Uint8Array(file.slice(0));
  copy.set(new TextEncoder().encode("'|u1'".padEnd(descr[0].length)), descr.index);
  try {
    const { data, ...rest } = parse(copy.buffer);
    return { ...rest, bytes: copy.slice(data.byteOffset) };
  } catch (cause) {
    throw new Error(CUT_SHORT, { cause });
  }
}

function magnitudes({ shape, data }: Tensor): Tensor {
  const at = (i: number) => Math.hypot(Number(data[2 * i]), Number(data[2 * i + 1]));
  return { dtype: "float64", shape, data: new Float64Array(sizeOf(shape)).map((_, i) => at(i)) };
}

/** A complex element gives its magnitude. */
export function parseNpy(file: ArrayBuffer): Tensor {
  const head = String.fromCharCode(...new Uint8Array(file.slice(0, 1 << 12)));
  if (!head.startsWith("\x93NUMPY")) throw new Error("this is not a .npy file");
  if (!head.includes("}")) throw new Error(CUT_SHORT);
  const descr = /'(?<='descr':\s*')([<>|=])(\w)(\d+)'/.exec(head);
  const [, order, kind, size] = descr ?? [];
  const numeric = kind === "c" ? `float${4 * Number(size)}` : `${KINDS[kind]}${8 * Number(size)}`;
  const dtype = kind === "b" ? "bool" : numeric;
  // npyjs takes a missing shape for a scalar's, and any text for a size.
  if (!descr || !isDType(dtype) || !/'shape':\s*\([\d,\s]*\)/.test(head)) {
    const header = /\{'.{0,98}/.exec(head)?.[0].trim() ?? "nothing";
    throw new Error(`a .npy file must hold numbers; this one says ${header}`);
  }
  const { shape, fortranOrder, bytes } = parseAsBytes(file, descr);
  const [needed, width] = [sizeOf(shape) * Number(size), widthOf(dtype)];
  if (bytes.length !== needed) {
    throw new Error(`the .npy file's shape needs ${needed} bytes, and it has ${bytes.length}`);
  }
  if (order === ">") for (let i = 0; i < needed; i += width) bytes.subarray(i, i + width).reverse();
  const stored = makeTensor(dtype, shape, bytes.buffer);
  const tensor = kind === "c" ? magnitudes(stored) : stored;
  if (fortranOrder && needed > 0) {
    const values = [reshape(tensor.data, shape, true)].flat(shape.length) as (number | bigint)[];
    values.forEach((value, i) => (tensor.data[i] = value));
  }
  return tensor;
}

export function toNpy({ dtype, shape, data }: Tensor): Blob {
  const bytes = new Uint8Array(data.buffer, data.byteOffset, data.byteLength);
  return new Blob([dump(bytes, shape, { dtype: `${dtype[0]}${widthOf(dtype)}` as Code })]);
}

import { type DType, isDType, makeTensor, sizeOf, type Tensor, widthOf } from "./tensor";

const MAGIC = "\x93NUMPY";
const KINDS: Record<string, string | undefined> = { f: "float", i: "int", u: "uint" };

const latin1 = (bytes: Uint8Array) => Array.from(bytes, (b) => String.fromCharCode(b)).join("");

function headerOf(file: ArrayBuffer): { header: string; end: number } {
  const bytes = new Uint8Array(file);
  if (bytes.length < 12 || latin1(bytes.subarray(0, 6)) !== MAGIC) {
    throw new Error("this is not a .npy file");
  }
  const [view, first] = [new DataView(file), bytes[6] === 1];
  const begin = first ? 10 : 12;
  const end = begin + (first ? view.getUint16(8, true) : view.getUint32(8, true));
  return { header: latin1(bytes.subarray(begin, Math.min(end, 1 << 16))), end };
}

function magnitudes(parts: Tensor): Tensor {
  const tensor = makeTensor("float64", parts.shape);
  for (let i = 0; i < tensor.data.length; i++) {
    tensor.data[i] = Math.hypot(Number(parts.data[2 * i]), Number(parts.data[2 * i + 1]));
  }
  return tensor;
}

function toRowMajor(stored: Tensor): Tensor {
  const { shape } = stored;
  const tensor = makeTensor(stored.dtype, shape);
  for (let i = 0; i < tensor.data.length; i++) {
    let [rest, from] = [i, 0];
    for (let axis = shape.length - 1; axis >= 0; axis--) {
      from = from * shape[axis] + (rest % shape[axis]);
      rest = Math.floor(rest / shape[axis]);
    }
    tensor.data[i] = stored.data[from];
  }
  return tensor;
}

/** A complex element gives its magnitude. */
export function parseNpy(file: ArrayBuffer): Tensor {
  const { header, end } = headerOf(file);
  const [, order, kind, size] = /'descr':\s*'([<>|=])(\w)(\d+)'/.exec(header) ?? [];
  const sizes = /'shape':\s*\(([\d,\s]*)\)/.exec(header)?.[1];
  const numeric = kind === "c" ? `float${4 * Number(size)}` : `${KINDS[kind]}${8 * Number(size)}`;
  const dtype = kind === "b" ? "bool" : numeric;
  if (sizes === undefined || !isDType(dtype)) {
    throw new Error(`a .npy file must hold numbers; this one says ${header.trim().slice(0, 100)}`);
  }
  const shape = sizes.match(/\d+/g)?.map(Number) ?? [];
  const [bytes, needed] = [new Uint8Array(file.slice(end)), sizeOf(shape) * Number(size)];
  if (bytes.length !== needed) {
    throw new Error(`the .npy file's shape needs ${needed} bytes, and it has ${bytes.length}`);
  }
  const width = widthOf(dtype);
  if (order === ">") for (let i = 0; i < needed; i += width) bytes.subarray(i, i + width).reverse();
  const stored = makeTensor(dtype, shape, bytes.buffer);
  const real = kind === "c" ? magnitudes(stored) : stored;
  return /'fortran_order':\s*True/.test(header) ? toRowMajor(real) : real;
}

const descrOf = (dtype: DType) => `<${dtype[0]}${widthOf(dtype)}`;

export function toNpy({ dtype, shape, data }: Tensor): Blob {
  const sizes = shape.map((size) => `${size},`).join(" ");
  const fields = `{'descr': '${descrOf(dtype)}', 'fortran_order': False, 'shape': (${sizes})}`;
  // The elements start at a multiple of 64 bytes.
  const header = `${fields.padEnd(Math.ceil((fields.length + 11) / 64) * 64 - 11)}\n`;
  const lead = Uint8Array.from(`${MAGIC}\x01\x00`, (letter) => letter.charCodeAt(0));
  return new Blob([lead, Uint16Array.of(header.length), header, data]);
}

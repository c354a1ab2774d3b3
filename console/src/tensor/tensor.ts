export type Shape = number[];
export type Position = number[];

const ARRAYS = {
  bool: () => Uint8Array,
  uint8: () => Uint8Array,
  uint16: () => Uint16Array,
  uint32: () => Uint32Array,
  uint64: () => BigUint64Array,
  int8: () => Int8Array,
  int16: () => Int16Array,
  int32: () => Int32Array,
  int64: () => BigInt64Array,
  float16: () => Float16Array, // Looked up late, since older browsers lack it.
  float32: () => Float32Array,
  float64: () => Float64Array,
};

export type DType = keyof typeof ARRAYS;

export interface Values extends ArrayBufferView<ArrayBuffer>, Iterable<number | bigint> {
  [index: number]: number | bigint;
  readonly length: number;
  subarray(begin: number, end: number): Values;
}

export interface Tensor {
  dtype: DType;
  shape: Shape;
  data: Values;
}

export const isDType = (name: string): name is DType => Object.hasOwn(ARRAYS, name);
export const widthOf = (dtype: DType) => ARRAYS[dtype]().BYTES_PER_ELEMENT;
export const sizeOf = (shape: Shape) => shape.reduce((product, size) => product * size, 1);
export const stridesOf = (shape: Shape) => shape.map((_, axis) => sizeOf(shape.slice(axis + 1)));

export const offsetOf = (position: Position, strides: number[]) =>
  position.reduce((sum, index, axis) => sum + index * strides[axis], 0);

export const positionOf = (flat: number, shape: Shape): Position =>
  stridesOf(shape).map((stride, axis) => Math.floor(flat / stride) % shape[axis]);

/** Of zeros, unless it is given its bytes. */
export function makeTensor(dtype: DType, shape: Shape, bytes?: ArrayBuffer): Tensor {
  const Typed: new (buffer: ArrayBuffer) => Values = ARRAYS[dtype]();
  const data = new Typed(bytes ?? new ArrayBuffer(sizeOf(shape) * widthOf(dtype)));
  return { dtype, shape, data };
}

/** The fewest digits that read back as this very element. */
export function exactText({ dtype, data }: Tensor, index: number): string {
  const value = data[index];
  if (dtype === "bool") return String(value !== 0);
  if (Object.is(value, -0)) return "-0";
  if (dtype !== "float32" || !Number.isFinite(value)) return String(value);
  for (let digits = 1; ; digits++) {
    const short = Number(Number(value).toPrecision(digits));
    if (Math.fround(short) === value) return String(short);
  }
}

/** In float64, of two tensors of one shape. */
export function subtract(a: Tensor, b: Tensor): Tensor {
  const result = makeTensor("float64", a.shape);
  for (let i = 0; i < result.data.length; i++) {
    const x = a.data[i];
    const y = b.data[i];
    const wide = typeof x === "bigint" && typeof y === "bigint";
    result.data[i] = wide ? Number(x - y) : Number(x) - Number(y);
  }
  return result;
}

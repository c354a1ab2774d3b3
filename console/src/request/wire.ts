// Tensors as the Open Inference Protocol's JSON has them.

import { type DType, exactText, isDType, makeTensor, type Tensor } from "../tensor/tensor";

type Element = number | bigint | boolean | string;

export interface WireTensor {
  name: string;
  datatype: string;
  shape: number[];
  data: Element[];
}

/** None for BYTES. BF16 is held as float32. */
function dtypeOf(datatype: string): DType | undefined {
  const name = datatype.toLowerCase().replace("fp", "float").replace("bf16", "float32");
  return isDType(name) ? name : undefined;
}

export function toTensor({ datatype, shape, data }: WireTensor): Tensor | undefined {
  const dtype = dtypeOf(datatype);
  if (!dtype) return undefined;
  const tensor = makeTensor(dtype, shape);
  const convert = dtype.endsWith("int64") ? BigInt : Number;
  data.forEach((element, i) => (tensor.data[i] = convert(element)));
  return tensor;
}

export const elementsOf = (tensor: Tensor): Element[] =>
  Array.from(tensor.data, (value, i) =>
    tensor.dtype === "float32" ? Number(exactText(tensor, i)) : value,
  );

function elementJson(element: Element, datatype: string): string {
  if (datatype === "BOOL" && typeof element !== "string") return String(Boolean(element));
  if (typeof element === "bigint" || Number.isFinite(element)) return String(element);
  return JSON.stringify(String(element));
}

/** Written by hand, since JSON.stringify takes neither 64-bit integers nor NaN. */
export function requestJson(inputs: WireTensor[], more: object = {}): string {
  const tensors = inputs.map(({ data, ...head }) => {
    const elements = data.map((element) => elementJson(element, head.datatype));
    return `${JSON.stringify(head).slice(0, -1)},"data":[${elements.join()}]}`;
  });
  return JSON.stringify({ ...more, inputs: [] }).replace(/\[\]}$/, () => `[${tensors.join()}]}`);
}

/** Integers past 2^53 keep their digits, as text. */
export function parseReply(text: string): WireTensor[] {
  const keepDigits = (_: string, value: unknown, context?: { source?: string }) =>
    !Number.isSafeInteger(value) && /^-?\d{16,}$/.test(context?.source ?? "")
      ? context?.source
      : value;
  const reply: unknown = JSON.parse(text, text.includes("INT64") ? keepDigits : undefined);
  return (reply as { outputs: WireTensor[] }).outputs;
}

// Running a model in this page. onnxruntime-web is fetched only when that is asked for.

import type * as Ort from "onnxruntime-web";

import { asError } from "../api/resource";
import { isDType, makeTensor, type Tensor } from "../tensor/tensor";
import { toTensor, type WireTensor } from "./wire";

export interface LocalRun {
  provider: "webgpu" | "wasm";
  seconds: number;
  outputs: Map<string, Tensor>;
  /** Why WebGPU did not run it, where the browser has that. */
  fellBack?: string;
}

function feedOf(ort: typeof Ort, input: WireTensor): Ort.Tensor {
  const tensor = toTensor(input);
  if (!tensor) return new ort.Tensor("string", input.data.map(String), input.shape);
  const data = tensor.dtype === "float16" ? new Uint16Array(tensor.data.buffer) : tensor.data;
  return new ort.Tensor(tensor.dtype, data as Ort.Tensor.DataType, tensor.shape);
}

async function runOn(provider: LocalRun["provider"], model: Uint8Array, inputs: WireTensor[]) {
  const ort = await (provider === "webgpu"
    ? import("onnxruntime-web/webgpu")
    : import("onnxruntime-web/wasm"));
  ort.env.wasm.numThreads = 1; // More would need the page to be isolated from other origins.
  ort.env.logLevel = "error";
  const options = { executionProviders: [provider], logSeverityLevel: 3 as const };
  const session = await ort.InferenceSession.create(model, options);
  try {
    const feeds = Object.fromEntries(inputs.map((input) => [input.name, feedOf(ort, input)]));
    const start = performance.now();
    const results = await session.run(feeds);
    const seconds = (performance.now() - start) / 1000;
    const outputs = new Map<string, Tensor>();
    for (const [name, { type, dims, data }] of Object.entries(results)) {
      if (!isDType(type) || Array.isArray(data)) continue;
      const bytes = new Uint8Array(data.buffer, data.byteOffset, data.byteLength).slice();
      outputs.set(name, makeTensor(type, [...dims], bytes.buffer));
    }
    return { provider, seconds, outputs };
  } finally {
    await session.release();
  }
}

export async function runHere(model: Uint8Array, inputs: WireTensor[]): Promise<LocalRun> {
  const { gpu } = navigator as { gpu?: { requestAdapter: () => Promise<unknown> } };
  let fellBack;
  try {
    if (await gpu?.requestAdapter()) return await runOn("webgpu", model, inputs);
  } catch (thrown) {
    fellBack = asError(thrown).message;
  }
  try {
    return { ...(await runOn("wasm", model, inputs)), fellBack };
  } catch (thrown) {
    const { message } = asError(thrown);
    const why = /external data/i.test(message) ? "its weights are in a separate file" : message;
    throw new Error(`the browser could not run this model: ${why}`, { cause: thrown });
  }
}

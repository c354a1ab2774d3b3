import { useState } from "preact/hooks";

import { call, modelPath } from "../api/client";
import type { Metadata, Status } from "../api/models";
import { useAction, useJson } from "../api/resource";
import { duration } from "../format";
import { useSteps } from "../models/steps";
import { Card, Select } from "../ui/parts";
import { Problem } from "../ui/states";
import { Curl } from "./Curl";
import { firstDraft, inputOf } from "./drafts";
import { InBrowser } from "./InBrowser";
import { InputField } from "./InputField";
import { Output } from "./Output";
import { Trace } from "./Trace";
import { parseReply, requestJson, type WireTensor } from "./wire";

interface Answered {
  model: string;
  inputs: WireTensor[];
  outputs: WireTensor[];
  path: string;
  body: string;
  seconds: number;
}

async function infer(model: string, inputs: WireTensor[]): Promise<Answered> {
  const [path, body] = [`v2/${modelPath(model)}/infer`, requestJson(inputs)];
  const start = performance.now();
  const text = await (await call(path, body)).text();
  const seconds = (performance.now() - start) / 1000;
  return { model, inputs, outputs: parseReply(text), path, body, seconds };
}

function Reply(answered: Answered & Record<"ensemble" | "portable", boolean>) {
  const { model, outputs, seconds, portable } = answered;
  const labels = useJson<{ labels: Record<string, string[]> }>(`weir/${modelPath(model)}/labels`);
  const [name, choose] = useState(outputs[0].name);
  const output = outputs.find((each) => each.name === name)!;
  const options = outputs.map((each) => [each.name, each.name] as const);
  const known = Object.entries(labels.value?.labels ?? {}).find(([of]) => of === name);
  return (
    <>
      <Card
        title={`Reply, in ${duration(seconds)}`}
        aside={<Select label="Output" value={name} options={options} onChange={choose} />}
      >
        <Trace {...answered} />
        <Output output={output} labels={known?.[1]} />
      </Card>
      {portable && <InBrowser {...answered} />}
      <Curl {...answered} />
    </>
  );
}

export function TensorForm({ model, metadata }: { model: string; metadata: Metadata }) {
  const { inputs, platform } = metadata;
  const [drafts, setDrafts] = useState(() => inputs.map(firstDraft));
  const { value, error, busy, run } = useAction<Answered>();
  const ensemble = useSteps(model).length > 0;
  const fed = !!useJson<Status>(`weir/${modelPath(model)}`).value?.lookups?.length;
  const portable = platform === "onnxruntime_onnx" && !fed;
  const send = async () =>
    infer(model, await Promise.all(inputs.map((port, i) => inputOf(port, drafts[i]))));
  return (
    <>
      <form class="card" onSubmit={(event) => (event.preventDefault(), run(send))}>
        {inputs.map((port, i) => (
          <InputField
            port={port}
            draft={drafts[i]}
            change={(changes) => setDrafts((old) => old.with(i, { ...old[i], ...changes }))}
          />
        ))}
        <div class="row">
          <button class="primary" disabled={busy}>
            {busy ? "Sending…" : "Send"}
          </button>
        </div>
      </form>
      {error && <Problem error={error} />}
      {value && <Reply {...value} {...{ ensemble, portable }} />}
    </>
  );
}

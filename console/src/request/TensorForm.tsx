import { useState } from "preact/hooks";

import { call, modelPath } from "../api/client";
import type { Metadata, Port, Status } from "../api/models";
import { useAction, useJson } from "../api/resource";
import { duration, list } from "../format";
import { Card, Select } from "../ui/parts";
import { Problem } from "../ui/states";
import { Curl } from "./Curl";
import { type Draft, firstDraft, inputOf } from "./drafts";
import { InBrowser } from "./InBrowser";
import { InputField } from "./InputField";
import { useKept } from "./kept";
import { Output } from "./Output";
import { mayHaveRun, type Resend, Trace } from "./Trace";
import { parseReply, requestJson, type WireTensor } from "./wire";

interface Answered {
  model: string;
  inputs: WireTensor[];
  outputs: WireTensor[];
  path: string;
  body: string;
  seconds: number;
}

const inferPath = (model: string) => `v2/${modelPath(model)}/infer`;

async function infer(model: string, inputs: WireTensor[]): Promise<Answered> {
  const [path, body] = [inferPath(model), requestJson(inputs)];
  const start = performance.now();
  const text = await (await call(path, body)).text();
  const seconds = (performance.now() - start) / 1000;
  return { model, inputs, outputs: parseReply(text), path, body, seconds };
}

function oddityIn(outputs: WireTensor[]): string | undefined {
  const holding = (...spellings: string[]) =>
    outputs.find(
      ({ datatype, data }) => datatype !== "BYTES" && spellings.some((s) => data.includes(s)),
    );
  const nan = holding("NaN");
  const odd = nan ?? holding("Infinity", "-Infinity");
  return odd && `Output '${odd.name}' holds ${nan ? "a NaN" : "an infinity"}.`;
}

function Reply(answered: Answered & { resend?: Resend; portable: boolean }) {
  const { model, outputs, seconds, resend, portable } = answered;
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
        <Trace {...{ model, resend }} oddity={oddityIn(outputs)} />
        {labels.error && <Problem error={labels.error} />}
        <Output output={output} labels={known?.[1]} />
      </Card>
      {portable && <InBrowser {...answered} />}
      <Curl {...answered} />
    </>
  );
}

const draftName = ({ name, datatype, shape }: Port) => `${name} ${datatype} ${list(shape)}`;

export function TensorForm({ model, metadata }: { model: string; metadata: Metadata }) {
  const { inputs, platform } = metadata;
  const [drafts, setDrafts] = useKept(`tensors ${model}`, () => new Map<string, Draft>());
  const draftOf = (port: Port) => drafts.get(draftName(port)) ?? firstDraft(port);
  const { value, error, busy, run } = useAction<Answered>();
  const [sent, setSent] = useState<WireTensor[]>([]);
  const fed = !!useJson<Status>(`weir/${modelPath(model)}`).value?.lookups?.length;
  const portable = platform === "onnxruntime_onnx" && !fed;
  const send = async () => {
    const tensors = await Promise.all(inputs.map((port) => inputOf(port, draftOf(port))));
    setSent(tensors);
    return infer(model, tensors);
  };
  const probed: Resend = (id) =>
    call(inferPath(model), requestJson(sent, { id, parameters: { probe: true } }));
  const resend = platform === "ensemble" ? undefined : probed;
  return (
    <>
      <form class="card" onSubmit={(event) => (event.preventDefault(), run(send))}>
        {inputs.map((port) => (
          <InputField
            port={port}
            draft={draftOf(port)}
            change={(changes) =>
              setDrafts(drafts.set(draftName(port), { ...draftOf(port), ...changes }))
            }
          />
        ))}
        <div class="row">
          <button class="primary" disabled={busy}>
            {busy ? "Sending…" : "Send"}
          </button>
        </div>
      </form>
      {error && <Problem error={error} />}
      {mayHaveRun(error) && <Trace {...{ model, resend }} failed />}
      {value && <Reply {...value} {...{ resend, portable }} />}
    </>
  );
}

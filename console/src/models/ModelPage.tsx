import { json, modelPath } from "../api/client";
import { type Metadata, type Port, type Serving, type Status } from "../api/models";
import { POLL_MS, ratios, useIntervals } from "../api/rates";
import { useResource } from "../api/resource";
import { compact, count, duration, figure } from "../format";
import type { View } from "../route";
import { Meter } from "../ui/Meter";
import { Badge, Card, Facts, Table } from "../ui/parts";
import { Await } from "../ui/states";
import { useModel } from "./listed";
import { ModelHeading } from "./ModelHeading";
import { State } from "./ModelsPage";
import { Timeline } from "./Timeline";

export const shapeText = ({ shape }: Port) => `[${shape.map((n) => (n < 0 ? "?" : n)).join(", ")}]`;

function Traffic({ serving }: { serving: Serving }) {
  const keys = ["succeeded", "samples", "executions", "request_seconds", "queue_seconds"] as const;
  const all = useIntervals(serving, [...keys]);
  return (
    <div class="meters">
      <Meter
        label="Requests a second"
        history={ratios(all, "succeeded", "seconds")}
        format={compact}
      />
      <Meter
        label="Mean latency"
        history={ratios(all, "request_seconds", "succeeded")}
        format={duration}
      />
      <Meter
        label="Mean wait in the queue"
        history={ratios(all, "queue_seconds", "succeeded")}
        format={duration}
      />
      <Meter
        label="Samples a batch"
        history={ratios(all, "samples", "executions")}
        format={(n) => figure(n, 3)}
      />
    </div>
  );
}

function Signature({ inputs, outputs }: Metadata) {
  const row = (side: string) => (port: Port) => (
    <tr>
      <td class="muted">{side}</td>
      <th scope="row">{port.name}</th>
      <td>{port.datatype}</td>
      <td>{shapeText(port)}</td>
    </tr>
  );
  return (
    <Card title="Signature">
      <Table columns={["", "Name", "Type", "Shape"]}>
        {inputs.map(row("Input"))}
        {outputs.map(row("Output"))}
      </Table>
    </Card>
  );
}

const Batching = ({ batching, reason, node, limits, audit }: Status) => (
  <Card
    title="Batching"
    aside={<Badge tone={batching === "solo" ? "warn" : "good"}>{batching}</Badge>}
  >
    <p class="sentence">{reason}</p>
    <Facts
      of={{
        ...(node && { "Because of": node }),
        "Most samples in a batch": count(limits.max_batch),
        "Most requests queued": count(limits.max_queue),
        "Workers × threads": `${limits.workers} × ${limits.threads}`,
        "Answers audited": `${count(audit.checked)}, of which ${count(audit.mismatched)} differed`,
      }}
    />
  </Card>
);

export function ModelPage({ params: { model = "" } }: View) {
  const { listed, load, metadata } = useModel(model);
  const report = () => json<Status>(`weir/${modelPath(model)}`);
  const status = useResource(load ? report : undefined, [model, load], 5 * POLL_MS).value;
  const batches = !["ensemble", "python"].includes(listed?.serving?.platform ?? "");
  return (
    <div class="page">
      <ModelHeading model={model} current="model" aside={listed && <State model={listed} />} />
      {listed?.reason && <p class="notice warn sentence">{listed.reason}</p>}
      <Await for={metadata}>
        {(signature) => (
          <>
            {listed?.serving && <Traffic serving={listed.serving} />}
            {listed && batches && <Timeline model={model} />}
            <div class="columns">
              <Signature {...signature} />
              {status && batches && <Batching {...status} />}
            </div>
          </>
        )}
      </Await>
    </div>
  );
}

import { useState } from "preact/hooks";

import { call, modelPath } from "../api/client";
import { useAction } from "../api/resource";
import { count, duration, figure, list } from "../format";
import { localSource, type Source } from "../tensor/source";
import { subtract } from "../tensor/tensor";
import { LocalTensorView } from "../tensor/TensorView";
import { Card, Table } from "../ui/parts";
import { Loading, Problem } from "../ui/states";
import { type LocalRun, runHere } from "./runtime";
import { toTensor, type WireTensor } from "./wire";

interface Props {
  model: string;
  inputs: WireTensor[];
  outputs: WireTensor[];
}

interface Compared extends LocalRun {
  differences: { name: string; source: Source }[];
}

async function compare({ model, inputs, outputs }: Props): Promise<Compared> {
  const file = await (await call(`weir/${modelPath(model)}/file`)).arrayBuffer();
  const run = await runHere(new Uint8Array(file), inputs);
  const differences = [];
  for (const output of outputs) {
    const [here, served] = [run.outputs.get(output.name), toTensor(output)];
    if (!here || !served) continue;
    if (list(here.shape) !== list(served.shape)) {
      throw new Error(
        `output '${output.name}' is ${list(here.shape)} here, and ${list(served.shape)} on the server`,
      );
    }
    const source = await localSource(subtract(here, served));
    differences.push({ name: output.name, source });
  }
  return { ...run, differences };
}

function Outcome({ provider, seconds, fellBack, differences }: Compared) {
  const [shown, show] = useState(differences.at(0));
  return (
    <>
      <p>
        It ran on <strong>{provider === "webgpu" ? "WebGPU" : "WebAssembly"}</strong> in{" "}
        {duration(seconds)}. {fellBack && <span class="muted">WebGPU failed: {fellBack}</span>}
      </p>
      <Table columns={["Browser minus server", "#Largest difference", "#Places not finite"]}>
        {differences.map((each) => {
          const { finite, nan, pos_inf, neg_inf } = each.source.figures;
          return (
            <tr>
              <th scope="row">
                <button class="link" onClick={() => show(each)}>
                  {each.name}
                </button>
              </th>
              <td class="number">{figure(finite && Math.max(-finite.min, finite.max))}</td>
              <td class="number">{count(nan + pos_inf + neg_inf)}</td>
            </tr>
          );
        })}
      </Table>
      {shown && <LocalTensorView key={shown.name} {...shown} />}
    </>
  );
}

export function InBrowser(props: Props) {
  const { value, error, busy, run } = useAction<Compared>();
  const button = (
    <button disabled={busy} onClick={() => run(() => compare(props))}>
      Run it in this browser
    </button>
  );
  return (
    <Card title="In the browser" aside={button}>
      {!value && !busy && (
        <p class="muted">
          Downloads the model, runs it on the same input with onnxruntime-web, and shows how its
          answer differs from the server's.
        </p>
      )}
      {busy && <Loading what="Fetching the runtime and the model, and running it" />}
      {error && <Problem error={error} />}
      {value && <Outcome {...value} />}
    </Card>
  );
}

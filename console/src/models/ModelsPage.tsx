import { reachable } from "../api/client";
import { idOf, type Listed, type Serving } from "../api/models";
import { POLL_MS, ratios, useIntervals } from "../api/rates";
import { useJson } from "../api/resource";
import { compact, count, duration, NONE } from "../format";
import { link } from "../route";
import { Badge, Heading, Table } from "../ui/parts";
import { Await, Empty } from "../ui/states";

const STATES = {
  READY: ["good", "Ready"],
  LOADING: ["warn", "Loading"],
  UNAVAILABLE: ["bad", "Unavailable"],
} as const;

export function State({ model }: { model: Listed }) {
  const [tone, text] = STATES[model.state];
  return reachable.use() ? <Badge tone={tone}>{text}</Badge> : <Badge>Unknown</Badge>;
}

function Figures({ serving }: { serving: Serving }) {
  const intervals = useIntervals(serving, ["succeeded", "request_seconds"]);
  const rate = ratios(intervals, "succeeded", "seconds").at(-1);
  const latency = ratios(intervals, "request_seconds", "succeeded").at(-1);
  return (
    <>
      <td>{serving.batching}</td>
      <td class="number">{rate == null ? NONE : compact(rate)}</td>
      <td class="number">{latency == null ? NONE : duration(latency)}</td>
      <td class="number">{count(serving.succeeded)}</td>
      <td class="number">{count(serving.failed)}</td>
    </>
  );
}

const Row = ({ model }: { model: Listed }) => (
  <tr>
    <th scope="row">
      {model.serving ? (
        <a href={link("model", { model: idOf(model) })}>{model.name}</a>
      ) : (
        model.name
      )}
      {model.serving && model.reason && <p class="small differs">{model.reason}</p>}
    </th>
    <td>{model.version ?? NONE}</td>
    <td>
      <State model={model} />
    </td>
    {model.serving ? (
      <Figures serving={model.serving} />
    ) : (
      <td colSpan={5} class="muted">
        {model.reason}
      </td>
    )}
  </tr>
);

const COLUMNS = ["Model", "Version", "State", "Batching"];
const FIGURES = ["#Requests a second", "#Mean latency", "#Answered", "#Failed"];

export function ModelsPage() {
  const listing = useJson<{ models: Listed[] }>("weir/models", POLL_MS);
  return (
    <div class="page">
      <Heading title="Models" />
      <Await for={listing}>
        {({ models }) =>
          models.length === 0 ? (
            <Empty icon="models" title="No model is being served">
              <p>
                Name a file or a folder when you start: <code>weir serve model.onnx</code>
              </p>
            </Empty>
          ) : (
            <Table columns={[...COLUMNS, ...FIGURES]}>
              {models.map((model) => (
                <Row key={idOf(model)} model={model} />
              ))}
            </Table>
          )
        }
      </Await>
    </div>
  );
}

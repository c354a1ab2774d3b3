import { call, json, modelPath, nameOf } from "../api/client";
import { type DumpList, linkTo } from "../api/dumps";
import { useAction } from "../api/resource";
import { Icon } from "../ui/Icon";
import { Problem } from "../ui/states";
import { requestJson, type WireTensor } from "./wire";

const LOOK_MS = 300;

interface Report {
  queued: number;
  stopped: string | null;
}

/** Sends the request again to be probed, and gives the link to what the probe found. */
async function trace(model: string, inputs: WireTensor[]): Promise<string> {
  const id = `console-${Math.random().toString(36).slice(2)}`;
  await json<DumpList>("weir/dumps"); // Without the admin key, fail before anything is dumped.
  await call(
    `v2/${modelPath(model)}/infer`,
    requestJson(inputs, { id, parameters: { probe: true } }),
  );
  for (;;) {
    const { queued, stopped } = await json<Report>(`weir/${modelPath(model)}/captures`);
    const { dumps } = await json<DumpList>("weir/dumps");
    // A request that was split has a capture for each part.
    const own = dumps.filter(
      ({ capture }) => capture?.model === nameOf(model) && capture.requests.includes(id),
    );
    const found = own.findLast(({ capture }) => capture?.first_nan ?? capture?.first_inf);
    if (found) return linkTo(found, model);
    if (queued === 0 && own.length > 0) return linkTo(own[0], model);
    if (queued === 0) throw new Error(`the probe made no capture: ${stopped ?? "it is too busy"}`);
    await new Promise((resume) => setTimeout(resume, LOOK_MS));
  }
}

interface Props extends Record<"inputs" | "outputs", WireTensor[]> {
  model: string;
  ensemble: boolean;
}

export function Trace({ model, inputs, outputs, ensemble }: Props) {
  const tracing = useAction<void>();
  const holding = (...spellings: string[]) =>
    outputs.find(
      ({ datatype, data }) => datatype !== "BYTES" && spellings.some((s) => data.includes(s)),
    );
  const nan = holding("NaN");
  const odd = nan ?? holding("Infinity", "-Infinity");
  const follow = async () => {
    const from = location.hash;
    const to = await trace(model, inputs);
    if (location.hash === from) location.hash = to;
  };
  if (ensemble && !odd) return null;
  return (
    <>
      <div class={`notice ${odd ? "bad" : ""}`}>
        {odd && <Icon name="warning" />}
        <p>
          {odd
            ? `Output '${odd.name}' holds ${nan ? "a NaN" : "an infinity"}.`
            : "The probe can replay this request, and show every tensor inside the model."}
          {ensemble && " To find where it began, probe the models of the ensemble's steps."}
        </p>
        {!ensemble && (
          <button disabled={tracing.busy} onClick={() => tracing.run(follow)}>
            {tracing.busy ? "Probing…" : odd ? "Find where it began" : "Look inside"}
          </button>
        )}
      </div>
      {tracing.error && <Problem error={tracing.error} />}
    </>
  );
}

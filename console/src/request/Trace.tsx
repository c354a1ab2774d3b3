import { ApiError, json, modelPath } from "../api/client";
import { type DumpList, narrowed, type Operators, originOf } from "../api/dumps";
import { useAction } from "../api/resource";
import { link, query } from "../route";
import { Icon } from "../ui/Icon";
import { Problem } from "../ui/states";

const LOOK_MS = 300;

interface Report {
  queued: number;
  stopped: string | null;
}

/** Sends the request again under this id, asking that it be probed. */
export type Resend = (id: string) => Promise<unknown>;

/** Whether the model itself may have failed on a request. */
export const mayHaveRun = (error?: Error) =>
  error instanceof ApiError && [400, 500].includes(error.status);

/** Gives the link to what the probe found in the request, all its parts together. */
async function trace(model: string, resend: Resend): Promise<string> {
  const id = `console-${Math.random().toString(36).slice(2)}`;
  await json<DumpList>("weir/dumps"); // Without the admin key, fail before anything is dumped.
  const failure = await resend(id).then(
    () => undefined,
    (thrown: Error) => (mayHaveRun(thrown) ? thrown : Promise.reject(thrown)),
  );
  for (;;) {
    const { queued, stopped } = await json<Report>(`weir/${modelPath(model)}/captures`);
    const { dumps } = await json<DumpList>(`weir/dumps${query({ request: id })}`);
    const part = dumps.find(({ capture }) => capture?.failure ?? originOf(capture)) ?? dumps.at(-1);
    if (part) {
      const dump = narrowed(part.name, id);
      const whole = await json<Operators>(`weir/dumps/operators${query({ dump })}`);
      const node = whole.capture?.failure ? undefined : originOf(whole.findings)?.id;
      if (queued === 0 || !whole.problems?.length) return link("graph", { model, dump, node });
    } else if (queued === 0) {
      const why = failure ? "the request was refused before the model ran" : "it is too busy";
      throw new Error(`the probe made no capture: ${stopped ?? why}`);
    }
    await new Promise((resume) => setTimeout(resume, LOOK_MS));
  }
}

interface Props {
  model: string;
  /** None for an ensemble. */
  resend?: Resend;
  /** What is wrong with the reply. */
  oddity?: string;
  failed?: boolean;
}

export function Trace({ model, resend, oddity, failed }: Props) {
  const tracing = useAction<void>();
  const follow = async () => {
    const from = location.hash;
    const to = await trace(model, resend!);
    if (location.hash === from) location.hash = to;
  };
  if (!resend && !oddity) return null;
  const action = failed ? "Find where it failed" : oddity ? "Find where it began" : "Look inside";
  return (
    <>
      <div class={`notice ${oddity ? "bad" : ""}`}>
        {oddity && <Icon name="warning" />}
        <p>
          {oddity ?? "The probe can replay this request, and show every tensor inside the model."}
          {!resend && " To find where it began, probe the models of the ensemble's steps."}
        </p>
        {resend && (
          <button disabled={tracing.busy} onClick={() => tracing.run(follow)}>
            {tracing.busy ? "Probing…" : action}
          </button>
        )}
      </div>
      {tracing.error && <Problem error={tracing.error} />}
    </>
  );
}

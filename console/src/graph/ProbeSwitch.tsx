import { json, modelPath } from "../api/client";
import { useAction, useJson } from "../api/resource";
import { POLL_MS } from "../api/rates";
import { Problem } from "../ui/states";

interface Settings {
  dump_enable: boolean;
  watch: boolean;
}

/** The next batch, for statistics to look at, and every batch with a NaN or an infinity. */
const ON = { dump_enable: true, exec_range: "0,0", watch: true };

export function ProbeSwitch({ model }: { model: string }) {
  const path = `weir/${modelPath(model)}`;
  const change = useAction<Settings>();
  const settings = useJson<Settings>(`${path}/probe`, POLL_MS).value;
  const stopped = useJson<{ stopped: string | null }>(`${path}/captures`, 3 * POLL_MS).value
    ?.stopped;
  if (!settings) return null;
  const on = settings.dump_enable || settings.watch;
  const put = () => json<Settings>(`${path}/probe`, JSON.stringify(on ? {} : ON), "PUT");
  const error = change.error ?? (stopped ? new Error(`the probe stopped: ${stopped}`) : undefined);
  return (
    <>
      <button
        class={on ? "live" : "primary"}
        disabled={change.busy}
        onClick={() => change.run(put)}
      >
        {on ? "Turn the probe off" : "Turn the probe on"}
      </button>
      {error && <Problem error={error} />}
    </>
  );
}

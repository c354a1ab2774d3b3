import { json, modelPath } from "../api/client";
import { POLL_MS } from "../api/rates";
import { useResource } from "../api/resource";
import { useListed } from "./listed";

interface Config {
  ensemble_scheduling?: { step: { model_name: string; model_version: number }[] };
}

/** The models of an ensemble's steps, as NAME or NAME/VERSION. Any other model has none. */
export function useSteps(model: string): string[] {
  const { listed, load } = useListed(model, 5 * POLL_MS);
  const ensemble = listed?.serving?.platform === "ensemble";
  const configure = () => json<Config>(`v2/${modelPath(model)}/config`);
  const config = useResource(ensemble ? configure : undefined, [model, load]).value;
  const steps = config?.ensemble_scheduling?.step;
  const ids = steps?.map(({ model_name: name, model_version: version }) =>
    version > 0 ? `${name}/${version}` : name,
  );
  return [...new Set(ids)];
}

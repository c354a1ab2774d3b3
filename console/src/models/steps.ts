import { modelPath } from "../api/client";
import { useJson } from "../api/resource";

interface Config {
  ensemble_scheduling?: { step: { model_name: string; model_version: number }[] };
}

/** The models of an ensemble's steps, as NAME or NAME/VERSION. Any other model has none. */
export function useSteps(model: string): string[] {
  const steps = useJson<Config>(`v2/${modelPath(model)}/config`).value?.ensemble_scheduling?.step;
  const ids = steps?.map(({ model_name: name, model_version: version }) =>
    version > 0 ? `${name}/${version}` : name,
  );
  return [...new Set(ids)];
}

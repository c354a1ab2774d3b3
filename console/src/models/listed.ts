import { json, modelPath } from "../api/client";
import { findModel, type Listed, type Metadata } from "../api/models";
import { POLL_MS } from "../api/rates";
import { useJson, useResource } from "../api/resource";

/** A model as the server lists it now. `load` changes whenever it is replaced or unloaded. */
export function useListed(model: string | undefined, periodMs = POLL_MS) {
  const { value, error } = useJson<{ models: Listed[] }>(model && "weir/models", periodMs);
  const listed = findModel(value?.models ?? [], model ?? "");
  return { listed, load: (value ?? error) && `${listed?.state} ${listed?.serving?.loaded}` };
}

/** The same, with the signature of what serves now. */
export function useModel(model: string) {
  const { listed, load } = useListed(model);
  const describe = () => json<Metadata>(`v2/${modelPath(model)}`);
  return { listed, load, metadata: useResource(load ? describe : undefined, [model, load]) };
}

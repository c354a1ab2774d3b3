import { useRef } from "preact/hooks";

import { call, json, modelPath } from "../api/client";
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
  const known = useRef<Metadata | undefined>(undefined);
  const describe = async () => {
    const path = `v2/${modelPath(model)}`;
    // A model that was evicted is still ready, and asking for its signature would load it again.
    const evicted =
      known.current && !listed?.serving && (await call(`${path}/ready`).catch(() => null));
    if (!evicted) known.current = await json<Metadata>(path);
    return known.current!;
  };
  return { listed, load, metadata: useResource(load ? describe : undefined, [model, load]) };
}

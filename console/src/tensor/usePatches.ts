import { useEffect, useState } from "preact/hooks";

import { asError, useResource } from "../api/resource";
import type { Layout } from "./layout";
import { isExact, overviewOf, type Patch, readPatch, type Span } from "./patch";
import type { Source } from "./source";

const OVERVIEW_CELLS = 1 << 20;
const SETTLE_MS = 120;

/** An overview of a picture, and where that is only a sample, a finer patch of what is in view. */
export function usePatches(source: Source, layout: Layout, [rows, columns]: [Span, Span]) {
  const load = () => readPatch(source.read, layout, ...overviewOf(layout, OVERVIEW_CELLS));
  const { value: overview, error } = useResource<Patch>(load, [source, layout]);
  const [detail, setDetail] = useState<{ over?: Patch; patch?: Patch; error?: Error }>({});
  const finer =
    overview &&
    !isExact(overview) &&
    rows.count * columns.count > 0 &&
    (rows.step < overview.rows.step || columns.step < overview.columns.step);
  useEffect(() => {
    if (!finer) return;
    let wanted = true;
    const timer = setTimeout(() => {
      readPatch(source.read, layout, rows, columns).then(
        (patch) => wanted && setDetail({ over: overview, patch }),
        (thrown) => wanted && setDetail({ over: overview, error: asError(thrown) }),
      );
    }, SETTLE_MS);
    return () => {
      wanted = false;
      clearTimeout(timer);
    };
  }, [overview, JSON.stringify([rows, columns])]);
  const current = finer && detail.over === overview ? detail : {};
  const patches = [overview, current.patch].filter((patch) => patch !== undefined);
  return { patches, error: error ?? current.error };
}

import { useEffect, useRef } from "preact/hooks";

import { json, modelPath, nameOf } from "../api/client";
import {
  type DumpEntry,
  type DumpList,
  linkTo,
  narrowed,
  type Operators,
  optionsOf,
} from "../api/dumps";
import { useJson, useResource } from "../api/resource";
import { useListed } from "../models/listed";
import { ModelHeading } from "../models/ModelHeading";
import { query, type View } from "../route";
import { Heading, Select } from "../ui/parts";
import { Await } from "../ui/states";
import { Explorer } from "./Explorer";
import { ProbeSwitch } from "./ProbeSwitch";

const LISTING_MS = 1500;
const AFRESH = { node: undefined, open: undefined, camera: undefined };

/** Shows the first capture that is made while the bare graph is on show. */
function useFirstArrival(newest: DumpEntry | null | undefined, { params, update }: View) {
  const known = useRef(newest);
  useEffect(() => {
    const arrived = known.current !== undefined && newest && newest.name !== known.current?.name;
    if (arrived && !params.dump) update({ dump: newest.name, ...AFRESH });
    known.current = newest;
  }, [newest]);
}

export function GraphPage({ params, update }: View) {
  const { model, dump, against } = params;
  const path = dump
    ? `weir/dumps/operators${query({ dump })}`
    : `weir/${modelPath(model ?? "")}/graph`;
  const { load } = useListed(dump ? undefined : model);
  const waiting = !dump && model && !load;
  const graph = useResource(waiting ? undefined : () => json<Operators>(path), [path, load]);
  const requests = [...new Set(graph.value?.capture?.requests)];
  const listing = useJson<DumpList>("weir/dumps", model ? LISTING_MS : undefined).value;
  const all = listing?.dumps ?? [];
  const own = all.filter(({ capture }) => !model || capture?.model === nameOf(model));
  useFirstArrival(listing && (own.at(0) ?? null), { params, update });
  const withNan =
    !graph.value?.findings?.first_nan && own.find(({ capture }) => capture?.first_nan);
  const choices = (
    <div class="row">
      {model && withNan && (
        <a class="button" href={linkTo(withNan, model)}>
          Go to the latest NaN
        </a>
      )}
      <Select
        label="Capture"
        value={narrowed(dump ?? "")}
        options={[
          ...(model ? [["", "None"] as const] : []),
          ...optionsOf(own, all, dump && narrowed(dump)),
        ]}
        onChange={(name) =>
          update({ dump: name || undefined, ...(name === against && { against: dump }), ...AFRESH })
        }
      />
      {dump && requests.length > 0 && (
        <Select
          label="Request"
          value={graph.value?.request ?? ""}
          options={[["", "The whole batch"], ...requests.map((id) => [id, id] as const)]}
          onChange={(id) => update({ dump: narrowed(dump, id) })}
        />
      )}
      {dump && all.length > 1 && (
        <Select
          label="Compare with"
          value={against ?? ""}
          options={[
            ["", "Nothing"],
            ...optionsOf(
              all.filter(({ name }) => name !== dump),
              all,
              against,
            ),
          ]}
          onChange={(name) => update({ against: name || undefined })}
        />
      )}
      {model && <ProbeSwitch model={model} />}
    </div>
  );
  return (
    <div class="page full">
      {model ? (
        <ModelHeading model={model} current="graph" aside={choices} />
      ) : (
        <Heading
          title={graph.value?.capture?.model ?? "Graph"}
          aside={
            <>
              <div class="grow" />
              {choices}
            </>
          }
        />
      )}
      <Await for={graph}>{(ready) => <Explorer graph={ready} {...{ params, update }} />}</Await>
    </div>
  );
}

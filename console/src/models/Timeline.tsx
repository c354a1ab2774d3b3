import { useState } from "preact/hooks";

import { modelPath } from "../api/client";
import type { Batch, Part } from "../api/models";
import { POLL_MS } from "../api/rates";
import { useJson } from "../api/resource";
import { count, duration, list, percent, plural } from "../format";
import { link } from "../route";
import { sizeOf } from "../tensor/tensor";
import { Badge, Card, Table } from "../ui/parts";
import { Await, Empty } from "../ui/states";

const SHOWN = 40;
const HUES = 6;
/** With more samples than this, lines between them would hide them. */
const CROWDED = 48;

const samplesIn = (parts: Part[]) => parts.reduce((sum, { begin, end }) => sum + end - begin, 0);
const unlistedIn = ({ parts, real_samples }: Batch) => real_samples - samplesIn(parts);

/** A ragged request has a part for each sample, and is split only if some are in another batch. */
function requestsOf(batch: Batch) {
  const cutShort = unlistedIn(batch) > 0 && batch.parts.at(-1)?.request;
  return [...Map.groupBy(batch.parts, ({ request }) => request).values()].map((own) => {
    const samples = samplesIn(own);
    const lengths = [...new Set(own.map((part) => list(part.lengths)))].join(" ");
    const split = samples < own[0].request_samples && own[0].request !== cutShort;
    return { first: own[0], samples, lengths, split };
  });
}

const hueOf = ({ request }: Part) => ({ "--hue": `var(--series-${request % HUES})` });
const paddingOf = ({ elements, real_elements }: Batch) => 1 - (real_elements / elements || 1);

interface ColumnProps {
  batch: Batch;
  tallest: number;
  chosen?: Batch;
  choose: () => void;
}

/** A batch as it ran: its samples from the bottom up, each as wide as its length. */
function Column({ batch, tallest, chosen, choose }: ColumnProps) {
  const share = (part: number, whole: number) => `${100 * (whole > 0 ? part / whole : 1)}%`;
  const split = new Set(requestsOf(batch).map((each) => each.split && each.first.request));
  const label = `Batch ${batch.number}: ${plural(batch.real_samples, "sample")}`;
  return (
    <button
      aria-label={label}
      title={label}
      aria-pressed={batch.number === chosen?.number}
      onClick={choose}
    >
      <span
        class={`batch ${tallest > CROWDED ? "crowded" : ""}`}
        style={{ height: share(batch.samples, tallest) }}
      >
        {batch.parts.map((part) => (
          <i
            class={split.has(part.request) ? "split" : ""}
            style={{
              ...hueOf(part),
              height: share(part.end - part.begin, batch.samples),
              width: share(sizeOf(part.lengths), sizeOf(batch.lengths)),
            }}
          />
        ))}
      </span>
    </button>
  );
}

const Parts = ({ batch }: { batch: Batch }) => (
  <div class="stack tight">
    <p>
      <strong>Batch {count(batch.number)}</strong> ran {plural(batch.real_samples, "sample")} in{" "}
      {duration(batch.run_seconds)}, and {percent(paddingOf(batch))} of it was padding.
      {unlistedIn(batch) > 0 && ` Its last ${plural(unlistedIn(batch), "sample")} are not listed.`}
    </p>
    <Table columns={["Request", "Samples", "Lengths", "#Since it arrived"]}>
      {requestsOf(batch).map(({ first, samples, lengths, split }) => (
        <tr>
          <th scope="row">
            <i class="swatch" style={hueOf(first)} /> {first.id}
          </th>
          <td>
            {count(samples)} of {count(first.request_samples)}{" "}
            {split && <Badge tone="warn">split</Badge>}
          </td>
          <td>
            {lengths}
            {lengths !== list(batch.lengths) && `, padded to ${list(batch.lengths)}`}
          </td>
          <td class="number">{duration(first.elapsed_seconds)}</td>
        </tr>
      ))}
    </Table>
  </div>
);

const KEY = (
  <div class="legend">
    <span>
      <i class="swatch" /> A request
    </span>
    <span>
      <i class="swatch split" /> Part of a split one
    </span>
    <span>
      <i class="swatch batch" /> Padding
    </span>
  </div>
);

export function Timeline({ model }: { model: string }) {
  const live = useJson<{ batches: Batch[] }>(`weir/${modelPath(model)}/timeline`, POLL_MS);
  const [held, hold] = useState<{ batches: Batch[]; chosen?: Batch } | undefined>(undefined);
  // A column must not move away from under the pointer or the focus.
  const [aimed, aim] = useState<{ batches: Batch[] } | undefined>(undefined);
  const still = held ?? aimed;
  const draw = ({ batches: all }: { batches: Batch[] }) => {
    if (all.length === 0) {
      return (
        <Empty title="No batch has run yet">
          <a href={link("request", { model })}>Send a request</a>
        </Empty>
      );
    }
    const batches = all.slice(-SHOWN);
    const tallest = Math.max(...batches.map(({ samples }) => samples));
    return (
      <>
        <div
          class="timeline"
          onPointerMove={() => aimed ?? aim({ batches })}
          onPointerLeave={({ currentTarget }) =>
            currentTarget.matches(":focus-within") || aim(undefined)
          }
          onFocusIn={() => aim({ batches })}
          onFocusOut={() => aim(undefined)}
        >
          <span class="small muted">{plural(tallest, "sample")}</span>
          {batches.map((batch) => (
            <Column
              key={batch.number}
              {...{ batch, tallest }}
              chosen={held?.chosen}
              choose={() => hold({ batches, chosen: batch })}
            />
          ))}
        </div>
        <div class="row spread small muted">
          <span>{duration(batches[0].age_seconds)} ago</span>
          <span class="row">
            <button onClick={() => (aim(undefined), hold(held ? undefined : { batches }))}>
              {held ? "Resume" : "Pause"}
            </button>
            {!held?.chosen && "Choose a batch to see its requests"}
          </span>
          <span>{duration(batches.at(-1)!.age_seconds)} ago</span>
        </div>
        {held?.chosen && <Parts batch={held.chosen} />}
      </>
    );
  };
  return (
    <Card title="Latest batches" aside={KEY}>
      <Await for={still ? { value: still } : live}>{draw}</Await>
    </Card>
  );
}

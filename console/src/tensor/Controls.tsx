import { useState } from "preact/hooks";

import { whole } from "../format";
import type { Changes, Params, View } from "../route";
import { Segments, Select } from "../ui/parts";
import { type Arrangement, type Layout, squarestSplit } from "./layout";
import { offsetOf, type Position, type Shape, stridesOf } from "./tensor";

const KINDS = [
  ["slice", "Slice"],
  ["matrix", "Matrix"],
  ["nchw", "NCHW"],
  ["nhwc", "NHWC"],
] as const;

export function arrangementOf(params: Params, shape: Shape): Arrangement {
  const last = shape.length - 1;
  const kind = params.layout;
  if ((kind === "nchw" || kind === "nhwc") && shape.length >= 3) return { kind };
  if (kind === "matrix") return { kind, split: whole(params.split, squarestSplit(shape), 0, last) };
  const columns = whole(params.columns, last, 0, last);
  const rows = whole(params.rows, last - 1, 0, last);
  return { kind: "slice", columns, rows: rows !== columns ? rows : (columns + last) % (last + 1) };
}

interface Props extends View {
  how: Arrangement;
  layout: Layout;
  through: Position;
}

function Axes({ how, layout: { shape }, update }: Props) {
  const options = shape.map((size, axis) => [String(axis), `axis ${axis} (${size})`] as const);
  const select = (label: string, axis: number, changes: (axis: number) => Changes) => (
    <Select
      {...{ label, options, value: String(axis) }}
      onChange={(chosen) => update({ ...changes(Number(chosen)), camera: "all" })}
    />
  );
  if (how.kind === "matrix") return select("Columns from", how.split, (split) => ({ split }));
  if (how.kind !== "slice") return null;
  const { rows, columns } = how;
  return (
    <>
      {select("Rows", rows, (axis) => ({ rows: axis, columns: axis === columns ? rows : columns }))}
      {select("Columns", columns, (axis) => ({
        columns: axis,
        rows: axis === rows ? columns : rows,
      }))}
    </>
  );
}

function Index({ axis, layout: { shape }, through, params, update }: Props & { axis: number }) {
  const max = shape[axis] - 1;
  // While it is being typed, it may be empty or out of range.
  const [typed, setTyped] = useState<string | undefined>(undefined);
  const onInput = ({ currentTarget }: { currentTarget: HTMLInputElement }) => {
    setTyped(currentTarget.type === "number" ? currentTarget.value : undefined);
    const position = through.with(axis, whole(currentTarget.value, through[axis], 0, max));
    update({ at: offsetOf(position, stridesOf(shape)), camera: params.camera ?? "all" });
  };
  const shared = { min: 0, max, value: through[axis], onInput };
  return (
    <div class="field">
      <span>Axis {axis}</span>
      <input type="range" aria-label={`Slide along axis ${axis}`} {...shared} />
      <input
        type="number"
        aria-label={`Index on axis ${axis}`}
        {...shared}
        value={typed ?? through[axis]}
        onBlur={() => setTyped(undefined)}
      />
    </div>
  );
}

export function Controls(props: Props) {
  const { how, layout, params, update } = props;
  const rank = layout.shape.length;
  return (
    <div class="toolbar">
      {rank >= 2 && (
        <Segments
          label="Layout"
          value={how.kind}
          options={KINDS.slice(0, rank >= 3 ? 4 : 2)}
          onChange={(kind) => update({ layout: kind, camera: "all" })}
        />
      )}
      {rank >= 2 && <Axes {...props} />}
      {layout.fixed.map((axis) => layout.shape[axis] > 1 && <Index {...props} axis={axis} />)}
      <Select
        label="Colours"
        value={params.colours ?? ""}
        options={[
          ["", "Typical range"],
          ["full", "Full range"],
          ["grey", "Grey"],
        ]}
        onChange={(colours) => update({ colours: colours || undefined })}
      />
    </div>
  );
}

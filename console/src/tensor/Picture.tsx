import { useMemo, useRef, useState } from "preact/hooks";

import { clamp, count } from "../format";
import type { View } from "../route";
import { useCamera } from "../ui/camera";
import { useSize } from "../ui/size";
import { type Point, Stage } from "../ui/Stage";
import { Loading, Problem } from "../ui/states";
import { Canvas } from "./Canvas";
import { scaleOf } from "./colours";
import { cellSizeAt, closeUp, fitOf, MAX_CELL_PX, place, visibleSpans } from "./framing";
import { Labels } from "./Labels";
import type { Cell, Layout } from "./layout";
import { isExact, type Patch } from "./patch";
import { Legend, Readout } from "./Readout";
import type { Source } from "./source";
import { offsetOf, type Position, stridesOf } from "./tensor";
import { usePatches } from "./usePatches";

interface Props extends View {
  source: Source;
  layout: Layout;
  selected?: Position;
}

const cellUnder = ({ x, y }: Point): Cell => ({ row: Math.floor(y), column: Math.floor(x) });

/** The next cell that holds an element, which may be across the gap between two channels. */
function neighbour(layout: Layout, { row, column }: Cell, { x, y }: Point) {
  const step = (by: number) => layout.positionAt({ row: row + by * y, column: column + by * x });
  return step(1) ?? step(2);
}

const Sampling = ({ patch: { rows, columns } }: { patch: Patch }) => (
  <span class="hint">
    Showing 1 row in {count(rows.step)} and 1 column in {count(columns.step)}. Zoom in for all.
  </span>
);

export function Picture({ source, layout, selected, params, update }: Props) {
  const element = useRef<HTMLDivElement>(null);
  const size = useSize(element);
  const [chosen, move] = useCamera({ params, update });
  const [hovered, hover] = useState<Point | undefined>(undefined);
  const cell = selected && layout.cellOf(selected);
  const fit = fitOf(layout, size);
  const camera = chosen ?? (cell && params.camera !== "all" ? closeUp(cell, fit) : fit);
  const at = place(layout, camera, size);
  const { patches, error } = usePatches(source, layout, visibleSpans(layout, at, size));
  const [overview, finest] = [patches.at(0), patches.at(-1)];
  const scale = useMemo(
    () => overview && scaleOf(source.figures, overview, params.colours),
    [overview, params.colours],
  );
  const select = (position: Position | undefined, follow: boolean) => {
    if (!position) return;
    const { row, column } = layout.cellOf(position);
    const [x, y] = [size.width / at.cell.x, size.height / at.cell.y].map((n) => n / 2 - 0.5);
    const near = (from: number, to: number, by: number) => clamp(from, to - by, to + by);
    const next = { ...camera, x: near(camera.x, column + 0.5, x), y: near(camera.y, row + 0.5, y) };
    move(follow ? next : camera);
    update({ at: offsetOf(position, stridesOf(layout.shape)) });
  };
  const onArrow = (step: Point) => {
    hover(undefined);
    select(cell ? neighbour(layout, cell, step) : layout.positionAt({ row: 0, column: 0 }), true);
  };
  const { nan, pos_inf, neg_inf } = source.figures;
  const allFinite = nan + pos_inf + neg_inf === 0;
  const position = (hovered && layout.positionAt(cellUnder(hovered))) ?? selected;
  return (
    <div class="pane">
      <Stage
        {...{ element, camera, fit, move, onArrow }}
        label="The tensor's values"
        maxZoom={MAX_CELL_PX}
        scaleAt={(zoom) => cellSizeAt(layout, zoom)}
        onHover={hover}
        onPick={(point) => select(layout.positionAt(cellUnder(point)), false)}
      >
        {scale && <Canvas {...{ size, patches, scale, at, allFinite }} />}
        {scale && finest && <Labels {...{ size, scale, at }} patch={finest} selected={cell} />}
        {finest && !isExact(finest) && <Sampling patch={finest} />}
        {!scale && !error && <Loading what="Fetching values" />}
        {error && <Problem error={error} />}
      </Stage>
      <footer class="row spread">
        <Readout {...{ source, layout, patches, position }} />
        {scale && <Legend scale={scale} />}
      </footer>
    </div>
  );
}

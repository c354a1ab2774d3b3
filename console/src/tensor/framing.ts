// How a picture of cells is placed on a stage.

import { clamp } from "../format";
import type { Camera } from "../ui/camera";
import type { Size } from "../ui/size";
import type { Point } from "../ui/Stage";
import type { Cell, Layout } from "./layout";
import type { Placement } from "./painter";
import { type Span, spanOf } from "./patch";

export const MAX_CELL_PX = 96;
const READABLE_CELL_PX = 60;
const MARGIN_PX = 20;
const BUTTONS_PX = 30;
const MIN_SIDE_PX = 72;

/** Cells are square, unless that would leave a long, thin picture too thin to see. */
export const cellSizeAt = ({ rows, columns }: Layout, zoom: number): Point => ({
  x: Math.max(zoom, Math.min(MIN_SIDE_PX / columns, 24)),
  y: Math.max(zoom, Math.min(MIN_SIDE_PX / rows, 24)),
});

export function fitOf({ rows, columns }: Layout, { width, height }: Size): Camera {
  const room = (pixels: number) => Math.max(pixels - 2 * MARGIN_PX, 1);
  const zoom = Math.min(room(width - 2 * BUTTONS_PX) / columns, room(height) / rows, MAX_CELL_PX);
  return { x: columns / 2, y: rows / 2, zoom };
}

/** Close enough to tell the cell from its neighbours. */
export const closeUp = ({ row, column }: Cell, fit: Camera): Camera =>
  fit.zoom >= 8 ? fit : { x: column + 0.5, y: row + 0.5, zoom: READABLE_CELL_PX };

export function place(layout: Layout, camera: Camera, { width, height }: Size): Placement {
  const cell = cellSizeAt(layout, camera.zoom);
  const corner = { x: width / 2 - camera.x * cell.x, y: height / 2 - camera.y * cell.y };
  return { corner, cell, size: { x: layout.columns * cell.x, y: layout.rows * cell.y } };
}

/** The rows and columns on the stage, with no more of them than it has pixels. */
export function visibleSpans(
  layout: Layout,
  { corner, cell }: Placement,
  size: Size,
): [Span, Span] {
  const span = (from: number, step: number, pixels: number, count: number) =>
    spanOf(
      clamp(Math.floor(-from / step), 0, count),
      clamp(Math.ceil((pixels - from) / step), 0, count),
      clamp(pixels, 1, 2000),
    );
  return [
    span(corner.y, cell.y, size.height, layout.rows),
    span(corner.x, cell.x, size.width, layout.columns),
  ];
}

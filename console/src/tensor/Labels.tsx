import { useLayoutEffect, useRef } from "preact/hooks";

import { figure } from "../format";
import type { Size } from "../ui/size";
import { devicePixels } from "./Canvas";
import { colourOf, type Scale } from "./colours";
import type { Cell } from "./layout";
import type { Placement } from "./painter";
import { indexIn, type Patch } from "./patch";

interface Props {
  size: Size;
  patch: Patch;
  scale: Scale;
  at: Placement;
  selected?: Cell;
}

const LEGIBLE_PX = 54;
const MIN_RING_PX = 14;

function writeValues(pen: CanvasRenderingContext2D, { size, patch, scale, at }: Props): void {
  const { corner, cell } = at;
  pen.font = `11px ${getComputedStyle(pen.canvas).fontFamily}`;
  pen.textAlign = "center";
  pen.textBaseline = "middle";
  for (let row = Math.floor(-corner.y / cell.y); corner.y + row * cell.y < size.height; row++) {
    const y = corner.y + (row + 0.5) * cell.y;
    for (let at = Math.floor(-corner.x / cell.x); corner.x + at * cell.x < size.width; at++) {
      const index = indexIn(patch, { row, column: at });
      if (index === undefined) continue;
      const value = Number(patch.values.data[index]);
      const [red, green, blue] = colourOf(value, scale);
      pen.fillStyle = 0.3 * red + 0.59 * green + 0.11 * blue > 135 ? "#000" : "#fff";
      pen.fillText(figure(value, 3).replace("Infinity", "Inf"), corner.x + (at + 0.5) * cell.x, y);
    }
  }
}

function ring(pen: CanvasRenderingContext2D, { corner, cell }: Placement, { row, column }: Cell) {
  const [width, height] = [Math.max(cell.x, MIN_RING_PX), Math.max(cell.y, MIN_RING_PX)];
  const left = corner.x + (column + 0.5) * cell.x - width / 2;
  const top = corner.y + (row + 0.5) * cell.y - height / 2;
  for (const [strokeStyle, lineWidth] of Object.entries({ "#fff": 5, "#000": 2 })) {
    Object.assign(pen, { strokeStyle, lineWidth }).strokeRect(left, top, width, height);
  }
}

/** Over the picture: a ring round the selected cell, and each value once there is room for it. */
export function Labels(props: Props) {
  const canvas = useRef<HTMLCanvasElement>(null);
  useLayoutEffect(() => {
    const pen = canvas.current?.getContext("2d");
    if (!pen) return;
    pen.setTransform(devicePixelRatio, 0, 0, devicePixelRatio, 0, 0);
    pen.clearRect(0, 0, props.size.width, props.size.height);
    if (props.at.cell.x >= LEGIBLE_PX) writeValues(pen, props);
    if (props.selected) ring(pen, props.at, props.selected);
  });
  return <canvas ref={canvas} {...devicePixels(props.size)} />;
}

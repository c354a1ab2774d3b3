import { useMemo, useRef } from "preact/hooks";

import { clamp } from "../format";
import type { View } from "../route";
import { type Camera, useCamera } from "../ui/camera";
import { type Size, useSize } from "../ui/size";
import { type Point, Stage } from "../ui/Stage";
import { Boxes } from "./Boxes";
import { anchorOf, type Box, layOut, NODE } from "./layout";
import { ancestorsOf, type Item, type Tree } from "./scopes";
import type { Shading } from "./shading";

/** A graph this small starts with every scope open. */
const SMALL = 40;
const LEGIBLE_ZOOM = 0.8;

/** The keys of the open scopes. With none in the address, those around the selected operator. */
function openScopes({ leaves }: Tree, listed: string | undefined, selected?: Item): Set<number> {
  if (listed !== undefined) return new Set(listed.split(",").map(Number));
  const shown = leaves.size <= SMALL ? [...leaves.values()] : selected ? [selected] : [];
  return new Set(shown.flatMap(ancestorsOf).map(({ key }) => key));
}

function fitOf({ width, height }: Box, size: Size): Camera {
  const zoom = Math.min(size.width / width, size.height / height, 1.1) || 1;
  return { x: width / 2, y: height / 2, zoom };
}

function firstCamera(root: Box, size: Size, anchor?: Point): Camera {
  const fit = fitOf(root, size);
  if (fit.zoom >= LEGIBLE_ZOOM) return fit;
  if (anchor) return { ...anchor, zoom: 1 };
  const [first] = root.inside;
  return { x: first.x + first.width / 2, y: size.height / 2 / 0.9, zoom: 0.9 };
}

export function Diagram({
  tree,
  shading,
  params,
  update,
}: View & { tree: Tree; shading: Shading }) {
  const element = useRef<HTMLDivElement>(null);
  const size = useSize(element);
  const [chosen, move] = useCamera({ params, update });
  const selected = tree.leaves.get(params.node ?? "");
  // Deselecting leaves the picture as it is.
  const latest = useRef(selected);
  const around = (latest.current = selected ?? tree.leaves.get(latest.current?.operator?.id ?? ""));
  const open = openScopes(tree, params.open, around);
  const root = useMemo(() => layOut(tree.root, open), [tree, [...open].join()]);
  const camera = chosen ?? firstCamera(root, size, around && anchorOf(root, around));

  const activate = (item: Item) => {
    const after = item.operator ? open : open.symmetricDifference(new Set([item.key]));
    const [from, to] = [root, layOut(tree.root, after)].map((box) => anchorOf(box, item)!);
    move({ ...camera, x: camera.x + to.x - from.x, y: camera.y + to.y - from.y }); // It stays put.
    update({
      open: [...after].join(),
      node: item === selected ? undefined : (item.operator?.id ?? params.node),
    });
  };
  const reveal = (item: Item) => {
    const { x, y } = anchorOf(root, item)!;
    const [dx, dy] = [size.width, size.height].map((side) => side / 2 / camera.zoom - NODE.width);
    move({ ...camera, x: clamp(camera.x, x - dx, x + dx), y: clamp(camera.y, y - dy, y + dy) });
  };
  // Panning must not draw the boxes again, so they reach the handlers through a reference.
  const handlers = useRef({ activate, reveal });
  handlers.current = { activate, reveal };
  const boxes = useMemo(
    () => (
      <Boxes
        {...{ box: root, shading, selected }}
        activate={(item) => handlers.current.activate(item)}
        reveal={(item) => handlers.current.reveal(item)}
      />
    ),
    [root, shading, selected],
  );
  const { x, y, zoom } = camera;
  return (
    <Stage label="The graph" {...{ element, camera, move }} fit={fitOf(root, size)} maxZoom={2.5}>
      <svg class="graph">
        <marker
          id="arrow"
          viewBox="0 0 8 8"
          refX={7}
          refY={4}
          markerWidth={5}
          markerHeight={5}
          orient="auto"
        >
          <path d="M0 0L8 4L0 8z" />
        </marker>
        <g
          transform={`translate(${size.width / 2} ${size.height / 2}) scale(${zoom}) translate(${-x} ${-y})`}
        >
          {boxes}
        </g>
      </svg>
    </Stage>
  );
}

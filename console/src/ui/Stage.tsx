import type { ComponentChildren, RefObject } from "preact";
import { useRef } from "preact/hooks";

import { clamp } from "../format";
import type { Camera } from "./camera";
import { Icon } from "./Icon";

export interface Point {
  x: number;
  y: number;
}

interface Props {
  label: string;
  element: RefObject<HTMLDivElement | null>;
  camera: Camera;
  fit: Camera;
  maxZoom: number;
  move: (camera: Camera) => void;
  /** Pixels to a unit along each axis, if that is not just the zoom. */
  scaleAt?: (zoom: number) => Point;
  /** In place of panning. */
  onArrow?: (step: Point) => void;
  onHover?: (point: Point | undefined) => void;
  onPick?: (point: Point) => void;
  children: ComponentChildren;
}

const ARROWS: Record<string, Point | undefined> = {
  ArrowLeft: { x: -1, y: 0 },
  ArrowRight: { x: 1, y: 0 },
  ArrowUp: { x: 0, y: -1 },
  ArrowDown: { x: 0, y: 1 },
};
const DRAG_PX = 4;
const STEP = 1.5;

function gesturesOf(props: Props) {
  const { camera, fit, move, scaleAt = (zoom) => ({ x: zoom, y: zoom }) } = props;
  const scale = scaleAt(camera.zoom);
  const fromMiddle = (event: MouseEvent): Point => {
    const { left, top, width, height } = props.element.current!.getBoundingClientRect();
    return { x: event.clientX - left - width / 2, y: event.clientY - top - height / 2 };
  };
  const under = ({ x, y }: Point) => ({ x: camera.x + x / scale.x, y: camera.y + y / scale.y });
  const pan = (x: number, y: number) => move({ ...camera, ...under({ x, y }) });
  const zoomBy = (factor: number, about: Point = { x: 0, y: 0 }) => {
    const zoom = clamp(camera.zoom * factor, fit.zoom / 2, Math.max(props.maxZoom, fit.zoom));
    const [fixed, after] = [under(about), scaleAt(zoom)];
    move({ x: fixed.x - about.x / after.x, y: fixed.y - about.y / after.y, zoom });
  };
  const onKeyDown = (event: KeyboardEvent) => {
    const arrow = ARROWS[event.key];
    if (event.ctrlKey || event.metaKey || event.altKey) return;
    if (arrow && props.onArrow && !event.shiftKey) props.onArrow(arrow);
    else if (arrow) pan(80 * arrow.x, 80 * arrow.y);
    else if (event.key === "+" || event.key === "=") zoomBy(STEP);
    else if (event.key === "-") zoomBy(1 / STEP);
    else if (event.key === "0") move(fit);
    else return;
    event.preventDefault();
  };
  return { fromMiddle, under, pan, zoomBy, onKeyDown };
}

/** A surface that pans and zooms by pointer, wheel and keys. */
export function Stage(props: Props) {
  const { fromMiddle, under, pan, zoomBy, onKeyDown } = gesturesOf(props);
  const drag = useRef<(Point & { moved: boolean }) | undefined>(undefined);
  const onPointerMove = (event: PointerEvent) => {
    const [from, to] = [drag.current, fromMiddle(event)];
    if (!from || event.buttons === 0) return props.onHover?.(under(to));
    if (!from.moved && Math.hypot(to.x - from.x, to.y - from.y) < DRAG_PX) return;
    props.element.current?.setPointerCapture(event.pointerId);
    drag.current = { ...to, moved: true };
    pan(from.x - to.x, from.y - to.y);
  };
  const onWheel = (event: WheelEvent) => {
    // In a page that scrolls, the wheel is the page's until the stage has been chosen.
    if (!event.ctrlKey && !props.element.current?.matches(":focus, .full *")) return;
    event.preventDefault();
    zoomBy(Math.exp(-clamp(event.deltaY, -120, 120) / 400), fromMiddle(event));
  };
  return (
    <div class="stage-frame">
      <div
        class="stage"
        ref={props.element}
        tabIndex={0}
        role="application"
        aria-label={`${props.label}. Arrows move, plus and minus zoom, and 0 shows it all.`}
        onPointerDown={(event) => (drag.current = { ...fromMiddle(event), moved: false })}
        onPointerMove={onPointerMove}
        onPointerLeave={() => props.onHover?.(undefined)}
        onClick={(event) => drag.current?.moved || props.onPick?.(under(fromMiddle(event)))}
        onWheel={onWheel}
        onKeyDown={onKeyDown}
      >
        {props.children}
      </div>
      <div class="zoom">
        <button aria-label="Zoom in" title="Zoom in (+)" onClick={() => zoomBy(STEP)}>
          <Icon name="plus" />
        </button>
        <button aria-label="Zoom out" title="Zoom out (-)" onClick={() => zoomBy(1 / STEP)}>
          <Icon name="minus" />
        </button>
        <button aria-label="Show all" title="Show all (0)" onClick={() => props.move(props.fit)}>
          <Icon name="fit" />
        </button>
      </div>
    </div>
  );
}

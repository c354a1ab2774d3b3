import { useEffect, useState } from "preact/hooks";

import type { View } from "../route";

/** The point at the middle of a stage, and how many pixels one unit takes. */
export interface Camera {
  x: number;
  y: number;
  zoom: number;
}

const SETTLE_MS = 300;

function parse(text: string | undefined): Camera | undefined {
  const [x, y, zoom] = (text ?? "").split(",").map(Number);
  return Number.isFinite(x + y + zoom) && zoom > 0 ? { x, y, zoom } : undefined;
}

/**
 * The camera of the address, or none until the user has moved it. It moves at once, and the address
 * follows when it rests, since browsers limit how often that may change.
 */
export function useCamera({ params, update }: View) {
  const [moving, move] = useState<Camera | undefined>(undefined);
  useEffect(() => {
    if (!moving) return;
    const timer = setTimeout(() => {
      const { x, y, zoom } = moving;
      update({ camera: `${+x.toFixed(2)},${+y.toFixed(2)},${+zoom.toPrecision(5)}` });
      move(undefined);
    }, SETTLE_MS);
    return () => clearTimeout(timer);
  }, [moving]);
  return [moving ?? parse(params.camera), (camera: Camera) => move(camera)] as const;
}

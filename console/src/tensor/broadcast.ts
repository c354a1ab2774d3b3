import { list } from "../format";
import { type Shape, stridesOf } from "./tensor";

/** Paddle's spelling of NumPy's rule, which aligns shapes on the right. */
export const NUMPY_RULE = -1;

export interface Broadcast {
  shape: Shape;
  /** Of each operand, along the result's axes. 0 where the operand repeats. */
  strides: [number[], number[]];
}

/** By Paddle's rule, the operand of lower rank gets `axis` leading ones, and then trailing ones. */
export function broadcast(a: Shape, b: Shape, axis = NUMPY_RULE): Broadcast {
  const spare = Math.abs(a.length - b.length);
  if (axis !== NUMPY_RULE && !(Number.isInteger(axis) && axis >= 0 && axis <= spare)) {
    throw new Error(`for ${list(a)} and ${list(b)} the axis must be 0 to ${spare}, got ${axis}`);
  }
  const leading = axis === NUMPY_RULE ? spare : axis;
  const rank = Math.max(a.length, b.length);
  const align = (shape: Shape) =>
    shape.length === rank ? shape : Array.from({ length: rank }, (_, i) => shape[i - leading] ?? 1);
  const [x, y] = [align(a), align(b)];
  const clash = x.findIndex((size, i) => size !== y[i] && size !== 1 && y[i] !== 1);
  if (clash >= 0) {
    throw new Error(`${list(x)} and ${list(y)} do not broadcast: they differ on axis ${clash}`);
  }
  const strides = (shape: Shape) => stridesOf(shape).map((step, i) => (shape[i] === 1 ? 0 : step));
  return {
    shape: x.map((size, i) => (size === 1 ? y[i] : size)),
    strides: [strides(x), strides(y)],
  };
}

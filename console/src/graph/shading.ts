import type { Operator, Slot } from "../api/dumps";
import type { Match, Matches } from "./matches";

export const MEASURES = {
  magnitude: "Largest magnitude",
  mean: "Size of the mean",
  norm: "Norm",
  difference: "Largest difference",
  loss: "Error added",
};

export type Measure = keyof typeof MEASURES;

export const compares = (measure: Measure) => measure === "difference" || measure === "loss";

/** How an operator looks, or a scope by the most extreme of its operators. */
export interface Shade {
  /** A difference is infinite where only one capture has a NaN or an infinity. */
  value?: number;
  /** From 0 to 1, on a logarithmic scale. */
  depth: number;
  flag?: "NaN" | "Inf" | "differs";
}

export interface Shading {
  of: (operators: Operator[]) => Shade;
  low?: number;
  high?: number;
}

function statistic({ min, max, mean, norm }: Slot, measure: Measure): number | undefined {
  if (min == null || max == null) return undefined;
  if (measure === "magnitude") return Math.max(Math.abs(min), Math.abs(max));
  return Math.abs((measure === "mean" ? mean : norm) ?? Number.MAX_VALUE);
}

function compared({ pair, unlike, loss }: Match, measure: Measure): number | null {
  if (measure === "loss") return loss ? Number(loss.error_added) : null;
  return unlike ? Infinity : pair.max_absolute_error;
}

const largest = (values: (number | null | undefined)[]) =>
  values.reduce<number | undefined>((a, b) => (b == null ? a : Math.max(a ?? b, b)), undefined);

export function shadingOf(all: Operator[], measure: Measure, matches: Matches): Shading {
  const matchesIn = (operator: Operator) =>
    operator.outputs.flatMap((slot) => matches(operator, slot) ?? []);
  const valueOf = (operator: Operator) =>
    largest(
      compares(measure)
        ? matchesIn(operator).map((match) => compared(match, measure))
        : operator.outputs.map((slot) => statistic(slot, measure)),
    );
  // A mask's huge values would leave all the rest one colour.
  const sorted = all
    .map((operator) => valueOf(operator) ?? 0)
    .filter((value) => value > 0 && value < 1e30)
    .sort((a, b) => a - b);
  const [low, high] = [sorted.at(0), sorted.at(-1)];
  const depthOf = (value = 0) => {
    if (value === Infinity) return 1;
    if (!value || !low || !high) return 0;
    if (measure === "loss") return value / high; // Most layers add a little, and one a lot.
    return low === high ? 1 : Math.min(1, Math.log(value / low) / Math.log(high / low));
  };
  const flagOf = (operators: Operator[]): Shade["flag"] => {
    const matched = operators.flatMap(matchesIn);
    const others = compares(measure) ? matched.flatMap(({ theirs }) => theirs ?? []) : [];
    const outputs = [...operators.flatMap(({ outputs }) => outputs), ...others];
    if (outputs.some(({ nan }) => nan)) return "NaN";
    if (outputs.some(({ pos_inf, neg_inf }) => pos_inf || neg_inf)) return "Inf";
    if (measure !== "loss" && matched.some(({ pair }) => pair.status === "differs"))
      return "differs";
  };
  const of = (operators: Operator[]) => {
    const value = largest(operators.map(valueOf));
    return { value, depth: depthOf(value), flag: flagOf(operators) };
  };
  return { of, low: measure === "loss" && high ? 0 : low, high };
}

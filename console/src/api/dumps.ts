// The replies about graphs and dumps. docs/console.md says what their fields mean.

import { link } from "../route";

export interface Sighting {
  node: string;
  op_type: string;
  id: string;
  tensor: string;
  index: number;
  inherited: boolean;
}

export interface Capture {
  model: string | null;
  execution: number | null;
  cause: string | null;
  operators: number | null;
  first_nan: Sighting | null;
  first_inf: Sighting | null;
  requests: string[];
}

export interface DumpEntry {
  name: string;
  path: string;
  written: number;
  capture: Capture | null;
}

export interface DumpList {
  total: number;
  dumps: DumpEntry[];
}

type Statistic = "nan" | "pos_inf" | "neg_inf" | "min" | "max" | "mean" | "norm";

/** A tensor of an operator. A model's own graph gives only the first three fields. */
export interface Slot extends Partial<Record<Statistic, number | null>> {
  name: string;
  dtype: string | null;
  constant: boolean;
  key?: string;
  shape?: number[];
  stored?: boolean;
}

export interface Operator {
  id: string;
  name: string;
  type: string;
  kernel?: boolean;
  inputs: Slot[];
  outputs: Slot[];
}

export interface Operators {
  operators: Operator[];
  capture?: Capture | null;
  pytorch?: boolean;
  problems?: string[];
}

export interface Pair {
  status: "equal" | "differs";
  id: string;
  node: string;
  other_node: string;
  tensor: string;
  cosine: number | null;
  max_absolute_error: number | null;
  reason: string;
}

export interface Difference {
  equal: boolean;
  first_divergence: Pair | null;
  problems: string[];
  unmatched: Record<"a" | "b", unknown[]>;
  tensors: Pair[];
}

/** The `key` of the slot that a pair compares. */
export const keyOf = (pair: Pair) => pair.tensor.replace("weight", "input").replace(" ", "");

export const slotsOf = (operator: Operator) => [...operator.inputs, ...operator.outputs];

export function titleOf({ path, capture }: DumpEntry): string {
  const tail = path.split("/").slice(-2).join("/");
  return capture?.model ? `${capture.model} · ${tail}` : tail;
}

/** To the graph, at the first NaN or infinity if there is one. */
export function linkTo({ name, capture }: DumpEntry, model?: string): string {
  return link("graph", { model, dump: name, node: (capture?.first_nan ?? capture?.first_inf)?.id });
}

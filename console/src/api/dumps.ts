// The replies about graphs and dumps. docs/reference/console.md says what their fields mean.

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

const partsOf = (path: string) => path.split("/").filter(Boolean);

/** The folder that was given. A name is that folder's number, and then the path within it. */
const rootOf = ({ name, path }: DumpEntry) =>
  partsOf(path).slice(0, partsOf(path).length - partsOf(name).length + 1);

/** Where `all` come from two folders, it starts with as much of its own as tells them apart. */
export function titleOf(dump: DumpEntry, all: DumpEntry[]): string {
  const rival = all.find(({ name }) => partsOf(name)[0] !== partsOf(dump.name)[0]);
  const [ours, theirs] = [dump, rival ?? dump].map(rootOf);
  const fork = ours.findIndex((part, i) => part !== theirs[i]);
  const folder = rival && ours.slice(fork).join("/");
  const tail = partsOf(dump.path).slice(-2).join("/");
  return [folder, dump.capture?.model, tail].filter(Boolean).join(" · ");
}

/** To the graph, at the first NaN or infinity if there is one. */
export function linkTo({ name, capture }: DumpEntry, model?: string): string {
  return link("graph", { model, dump: name, node: (capture?.first_nan ?? capture?.first_inf)?.id });
}

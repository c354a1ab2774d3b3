// The replies about graphs and dumps. docs/reference/console.md says what their fields mean.

import { link } from "../route";

export interface Sighting {
  node: string;
  id: string;
  key?: string;
  index: number | null;
  inherited: boolean;
}

export type Findings = Record<
  "first_nan" | "first_inf" | "reply_nan" | "reply_inf",
  Sighting | null
>;

export interface Failure {
  message: string;
  node: string | null;
}

export interface Capture extends Findings {
  model: string | null;
  model_version: number | null;
  file: string | null;
  execution: number | null;
  cause: string | null;
  operators: number | null;
  failure: Failure | null;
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
  uncut?: boolean;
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
  request?: string | null;
  findings?: Findings;
  pytorch?: boolean;
  problems?: string[];
}

/** Where a tensor is in each of two dumps. */
export type Places = Record<"a" | "b", { id: string; key: string }>;

/** A relative error. JSON has no number for an infinite one. */
export type Share = number | "Infinity";

export interface Pair {
  status: "equal" | "differs";
  node: string;
  tensor: string;
  places: Places;
  dequantized: boolean;
  max_absolute_error: number | null;
  error: Share | null;
  reason: string;
}

export interface Loss extends Record<"error_in" | "error_out" | "error_added", Share> {
  node: string;
  places: Places;
  cause: { text: string; places: Places; index: number; channel: number | null } | null;
}

export interface Difference {
  equal: boolean;
  first_divergence: Pair | null;
  losses: Loss[];
  leave_out: string[];
  problems: string[];
  unmatched: Record<"a" | "b", unknown[]>;
  tensors: Pair[];
}

/** The name of one request's view of a dump, or with no `request` that of its whole batch. */
export const narrowed = (dump: string, request?: string) =>
  dump.split("//")[0] + (request ? `//${request}` : "");

/** The one to look at first: what reached the reply, before what may have been masked. */
export const originOf = (found?: Findings | null) =>
  found?.reply_nan ?? found?.reply_inf ?? found?.first_nan ?? found?.first_inf ?? undefined;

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
  const { model, model_version: version, file, requests = [] } = dump.capture ?? {};
  const ids = [...new Set(requests)];
  return [
    folder,
    model && version && version > 1 ? `${model} v${version}` : model,
    file,
    ids.slice(0, 2).join(", ") + (ids.length > 2 ? ` and ${ids.length - 2} more` : ""),
    partsOf(dump.path).slice(-2).join("/"),
  ]
    .filter(Boolean)
    .join(" · ");
}

/** For a list to choose from. It has `chosen`, even if that is a request, or too old to be listed. */
export function optionsOf(dumps: DumpEntry[], all: DumpEntry[], chosen?: string) {
  const options = dumps.map((dump): [string, string] => [dump.name, titleOf(dump, all)]);
  if (!chosen || dumps.some(({ name }) => name === chosen)) return options;
  const batch = all.find(({ name }) => name === narrowed(chosen));
  const request = chosen.slice(narrowed(chosen).length + 2);
  const title = batch ? titleOf(batch, all) : narrowed(chosen);
  return [[chosen, request ? `Request ${request} of ${title}` : title] as const, ...options];
}

/** To the graph, at the operator that made a NaN or an infinity if there is one. */
export function linkTo({ name, capture }: DumpEntry, model?: string): string {
  return link("graph", { model, dump: name, node: originOf(capture)?.id });
}

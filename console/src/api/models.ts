// The replies about models. console.md and http.md in docs/reference say what their fields mean.

import { nameOf } from "./client";

export type TextTask = "embed" | "embed_sparse" | "rerank" | "predict" | "tag" | "answer";
export type ImageTask = "embed" | "predict";

export interface Serving {
  platform: string;
  loaded: number;
  batching: string;
  text: TextTask | null;
  images: ImageTask | null;
  queued: number;
  succeeded: number;
  failed: number;
  samples: number;
  executions: number;
  request_seconds: number;
  queue_seconds: number;
}

export interface Listed {
  name: string;
  version: number | null;
  state: "READY" | "LOADING" | "UNAVAILABLE";
  reason: string;
  serving: Serving | null;
}

export const idOf = ({ name, version }: Listed) => (version === null ? name : `${name}/${version}`);

export const findModel = (models: Listed[], id: string) =>
  models.findLast((each) => idOf(each) === id) ??
  models.findLast((each) => each.name === id && each.serving) ??
  models.findLast(({ name, version }) => name === id || (version === null && name === nameOf(id)));

export interface Port {
  name: string;
  datatype: string;
  shape: number[];
}

export interface Metadata {
  platform: string;
  inputs: Port[];
  outputs: Port[];
}

export interface Status {
  batching: string;
  reason: string;
  node: string | null;
  limits: Record<"max_batch" | "max_elements" | "max_queue" | "workers" | "threads", number>;
  lookups?: { table: string }[];
  audit: { checked: number; mismatched: number };
}

export interface Part {
  request: number;
  id: string;
  begin: number;
  end: number;
  request_samples: number;
  lengths: number[];
  elapsed_seconds: number;
}

export interface Batch {
  number: number;
  age_seconds: number;
  run_seconds: number;
  samples: number;
  real_samples: number;
  lengths: number[];
  elements: number;
  real_elements: number;
  parts: Part[];
}

// All that makes up a view is in the address, as #/PAGE?KEY=VALUE, so that a link restores it.

import { Signal } from "./signal";

export type Params = Record<string, string | undefined>;
export type Changes = Record<string, string | number | undefined>;

/** What a page is given: its part of the address, and a way to change that. */
export interface View {
  params: Params;
  update: (changes: Changes) => void;
}

/** With %20 for a space, since the server reads a plus as itself. */
export function query(params: Changes): string {
  const pairs = Object.entries(params).flatMap(([key, value]) =>
    value === undefined ? [] : `${key}=${encodeURIComponent(value)}`,
  );
  return pairs.length > 0 ? `?${pairs.join("&")}` : "";
}

export const link = (page: string, params: Changes = {}) => `#/${page}${query(params)}`;

export function changed(params: Params, changes: Changes): Params {
  return Object.fromEntries(new URLSearchParams(query({ ...params, ...changes })));
}

function current(): { page: string; params: Params } {
  const [page, search] = location.hash.slice(2).split("?");
  return { page, params: Object.fromEntries(new URLSearchParams(search)) };
}

export const route = new Signal(current());
addEventListener("hashchange", () => route.set(current()));

/** Changes the view without a step in the history. */
export function update(changes: Changes): void {
  const { page, params } = route.value;
  history.replaceState(null, "", link(page, changed(params, changes)));
  route.set(current());
}

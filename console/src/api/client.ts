import { Signal } from "../signal";

/** A refusal by the server, or with status 0 no answer at all. */
export class ApiError extends Error {
  constructor(
    readonly status: number,
    message: string,
  ) {
    super(message);
  }
}

/** It lasts as long as the tab, and is never put in an address. */
export const key = new Signal(sessionStorage.getItem("weir-key") ?? "");
export const reachable = new Signal(true);

export function setKey(value: string): void {
  sessionStorage.setItem("weir-key", value);
  key.set(value);
}

async function reasonOf(response: Response): Promise<string> {
  const body = (await response.json().catch(() => null)) as { error?: unknown } | null;
  return typeof body?.error === "string" ? body.error : `the server answered ${response.status}`;
}

/** Paths are relative to the page, so that a proxy may serve Weir under a prefix. */
export async function call(
  path: string,
  body?: BodyInit,
  method = "POST",
  more = {},
): Promise<Response> {
  const headers = { ...more, ...(key.value && { Authorization: `Bearer ${key.value}` }) };
  const options = body === undefined ? { headers } : { headers, method, body };
  const response = await fetch(path, options).catch(() => null);
  // A proxy answers in its own words for a server that is gone.
  const proxied = !response?.headers.get("Content-Type")?.includes("json");
  const lost = !response || (proxied && [502, 503, 504].includes(response.status));
  if (reachable.value === lost) reachable.set(!lost);
  if (lost) throw new ApiError(0, "the server does not answer");
  if (!response.ok) throw new ApiError(response.status, await reasonOf(response));
  return response;
}

export async function json<T>(path: string, body?: BodyInit, method?: string): Promise<T> {
  return (await (await call(path, body, method)).json()) as T;
}

/** The part of a path that names a model. `model` is NAME, or NAME/VERSION. */
export function modelPath(model: string): string {
  return `models/${model.split("/").map(encodeURIComponent).join("/versions/")}`;
}

export const nameOf = (model: string) => model.split("/")[0];

export function save(name: string, content: Blob): void {
  const href = URL.createObjectURL(content);
  Object.assign(document.createElement("a"), { href, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}

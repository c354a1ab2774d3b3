import { useEffect, useMemo, useState } from "preact/hooks";

import { ApiError, json, key, reachable } from "./client";

/** Loading while it has neither. It keeps its value while the server is lost. */
export interface Resource<T> {
  value?: T;
  error?: Error;
}

const RETRY_MS = 2000;

export const asError = (thrown: unknown) =>
  thrown instanceof Error ? thrown : new Error(String(thrown));

/** Loads anew when `inputs` or the key change, every `periodMs`, and after a lost server. */
export function useResource<T>(
  load: (() => Promise<T>) | undefined,
  inputs: unknown[],
  periodMs?: number,
): Resource<T> {
  const subject = useMemo(() => ({}), inputs);
  const [state, setState] = useState<Resource<T> & { subject?: object }>({});
  useEffect(() => {
    if (!load) return;
    let [wanted, timer] = [true, 0];
    const step = async () => {
      let [next, wait]: [Resource<T>, number?] = [{}, periodMs];
      try {
        next = { value: await load() };
      } catch (thrown) {
        next = { error: asError(thrown) };
        if (thrown instanceof ApiError && [0, 503].includes(thrown.status)) wait ??= RETRY_MS;
      }
      if (!wanted) return;
      const keep = !reachable.value;
      setState((old) =>
        keep && old.subject === subject ? { ...old, ...next } : { ...next, subject },
      );
      if (wait) timer = window.setTimeout(() => void step(), wait);
    };
    void step();
    return () => {
      wanted = false;
      clearTimeout(timer);
    };
  }, [subject, key.use()]);
  return state.subject === subject ? state : {};
}

export const useJson = <T>(path: string | undefined, periodMs?: number) =>
  useResource(path === undefined ? undefined : () => json<T>(path), [path], periodMs);

/** Work that a click starts. Its error goes once a new key, or the server's return, has mended it. */
export function useAction<T>(): Resource<T> & {
  busy: boolean;
  run: (work: () => Promise<T>) => void;
} {
  const [state, setState] = useState<Resource<T> & { busy: boolean }>({ busy: false });
  const forget = (...statuses: number[]) =>
    setState((old) =>
      old.error instanceof ApiError && statuses.includes(old.error.status) ? { busy: false } : old,
    );
  useEffect(() => forget(401, 403), [key.use()]);
  useEffect(() => void (reachable.value && forget(0)), [reachable.use()]);
  const run = (work: () => Promise<T>) => {
    setState({ busy: true });
    work().then(
      (value) => setState({ value, busy: false }),
      (thrown) => setState({ error: asError(thrown), busy: false }),
    );
  };
  return { ...state, run };
}

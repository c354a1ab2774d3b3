import { useState } from "preact/hooks";

const kept = new Map<string, unknown>();

/** State that outlasts its component, so that what was typed survives a wrong key or a lost server. */
export function useKept<T>(name: string, first: () => T): [T, (value: T) => void] {
  const [, redraw] = useState({});
  if (!kept.has(name)) kept.set(name, first());
  return [kept.get(name) as T, (value) => (kept.set(name, value), redraw({}))];
}

import { useMemo, useRef } from "preact/hooks";

export const POLL_MS = 1000;
export const KEPT_INTERVALS = 60;

/** What some counters grew by between two readings. */
export type Interval<Key extends string> = Record<Key | "seconds", number>;

/** The latest intervals of counters that are being polled. A restart begins them again. */
export function useIntervals<Key extends string>(
  counters: Record<NoInfer<Key>, number>,
  keys: Key[],
): Interval<Key>[] {
  const past = useRef({ counters, at: performance.now(), intervals: [] as Interval<Key>[] });
  return useMemo(() => {
    const before = past.current;
    if (before.counters === counters) return before.intervals;
    const at = performance.now();
    const growth = keys.map((key) => [key, counters[key] - before.counters[key]] as const);
    const interval = { ...Object.fromEntries(growth), seconds: (at - before.at) / 1000 };
    const restarted = growth.some(([, by]) => by < 0);
    const intervals = restarted ? [] : [...before.intervals, interval as Interval<Key>];
    past.current = { counters, at, intervals: intervals.slice(-KEPT_INTERVALS) };
    return past.current.intervals;
  }, [counters]);
}

/** One counter over another, in each interval in which the second moved. */
export const ratios = <Key extends string>(all: Record<Key, number>[], top: Key, bottom: Key) =>
  all.map((each) => (each[bottom] > 0 ? each[top] / each[bottom] : null));

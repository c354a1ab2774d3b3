const COMPACT = new Intl.NumberFormat("en", { notation: "compact", maximumSignificantDigits: 3 });

export const NONE = "–";

export function figure(value: number | null | undefined, digits = 4): string {
  if (value == null) return NONE;
  const size = Math.abs(value);
  if (size !== 0 && (size >= 1e7 || size < 1e-3)) {
    return Number(value.toPrecision(digits)).toExponential();
  }
  return String(size >= 10 ** digits ? Math.round(value) : Number(value.toPrecision(digits)));
}

/** The least or greatest of a tensor. That of integers is whole, while a double holds it exactly. */
export const extreme = (value: number | null | undefined, dtype: string | null, digits?: number) =>
  /int/i.test(dtype ?? "") && Number.isSafeInteger(value) ? String(value) : figure(value, digits);

export const count = (value: number) => value.toLocaleString("en");
export const compact = (value: number) => COMPACT.format(value);
export const percent = (share: number) => `${Math.round(100 * share)}%`;
export const plural = (n: number, noun: string) => `${count(n)} ${noun}${n === 1 ? "" : "s"}`;
export const list = (sizes: number[]) => `[${sizes.join(", ")}]`;

export function duration(seconds: number): string {
  if (seconds >= 1) return `${figure(seconds, 3)} s`;
  return seconds >= 1e-3 ? `${figure(seconds * 1e3, 3)} ms` : `${figure(seconds * 1e6, 3)} µs`;
}

export function bytes(size: number): string {
  const power = Math.min(4, Math.floor(Math.log2(Math.max(size, 1)) / 10));
  return `${figure(size / 1024 ** power, 3)} ${["B", "KB", "MB", "GB", "TB"][power]}`;
}

export const moment = (date: Date) =>
  date.toLocaleString(undefined, { dateStyle: "medium", timeStyle: "medium" });

export const clamp = (value: number, low: number, high: number) =>
  Math.min(Math.max(value, low), high);

/** The whole number in an address or a field, kept within bounds. */
export function whole(text: string | undefined, otherwise: number, low: number, high: number) {
  return clamp(/^-?\d+$/.test(text ?? "") ? Number(text) : otherwise, low, high);
}

/** A relative error, as `weir compare` prints it. */
export function share(error: number | string): string {
  const size = Number(error);
  if (size === Infinity) return "infinite";
  return size < 10 ? `${figure(100 * size, 3)}%` : `${figure(size, 3)}x`;
}

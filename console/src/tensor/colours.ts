import { clamp } from "../format";
import type { Patch } from "./patch";
import type { Figures } from "./source";

export type Rgb = [number, number, number];

const rgb = (hex: number): Rgb => [hex >> 16, (hex >> 8) & 255, hex & 255];
export const css = (colour: Rgb) => `rgb(${colour.join(" ")})`;

/** Five even stops each. None comes near the colours of what is not finite. */
const RAMPS = {
  signed: [0x1d4f91, 0x74a9d8, 0xf1f0ec, 0xe99a62, 0xa3301c].map(rgb),
  unsigned: [0x0d2240, 0x155e7d, 0x2a9d9a, 0x9bd4ae, 0xf2f7dc].map(rgb),
  grey: [0, 63.75, 127.5, 191.25, 255].map((level): Rgb => [level, level, level]),
};

export const SPECIAL = { NaN: rgb(0xff00c8), "+Inf": rgb(0xffd600), "−Inf": rgb(0x7c3aed) };

export interface Scale {
  ramp: Rgb[];
  low: number;
  high: number;
}

export function colourOf(value: number, { ramp, low, high }: Scale): Rgb {
  if (Number.isNaN(value)) return SPECIAL.NaN;
  if (!Number.isFinite(value)) return SPECIAL[value > 0 ? "+Inf" : "−Inf"];
  const at = 4 * clamp((value / 2 - low / 2) / (high / 2 - low / 2), 0, 1);
  const stop = Math.min(Math.floor(at), 3);
  return ramp[stop].map((from, i) => from + (ramp[stop + 1][i] - from) * (at - stop)) as Rgb;
}

/** The middle 98% of a patch, without such as the -3e38 of a mask, which would wash out the rest. */
function typicalRange({ values, columns, holds }: Patch): [number, number] | undefined {
  const sample = [];
  const stride = Math.max(1, values.data.length / 10_007);
  for (let at = 0; at < values.data.length; at += stride) {
    const i = Math.floor(at);
    const value = Number(values.data[i]);
    if (Math.abs(value) < 1e30 && holds(Math.floor(i / columns.count), i % columns.count)) {
      sample.push(value);
    }
  }
  sample.sort((a, b) => a - b);
  const cut = Math.floor(sample.length / 100);
  const [low, high] = [sample[cut], sample[sample.length - 1 - cut]];
  return low < high ? [low, high] : undefined;
}

export function scaleOf(figures: Figures, overview: Patch, colours: string | undefined): Scale {
  const { min, max } = figures.finite ?? { min: 0, max: 0 };
  const [low, high] = (colours ? undefined : typicalRange(overview)) ?? [min, max];
  if (colours === "grey" && low < high) return { ramp: RAMPS.grey, low, high };
  if ((low >= 0 || high < 0) && low < high) return { ramp: RAMPS.unsigned, low, high };
  const reach = Math.max(-low, high) || 1;
  return { ramp: colours === "grey" ? RAMPS.grey : RAMPS.signed, low: -reach, high: reach };
}

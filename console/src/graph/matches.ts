// What each tensor of a capture was compared with in another.

import {
  type Difference,
  keyOf,
  type Operator,
  type Operators,
  type Pair,
  type Slot,
  slotsOf,
} from "../api/dumps";

export interface Match {
  pair: Pair;
  partner?: Operator;
  theirs?: Slot;
  /** One has a NaN or an infinity that the other lacks, which no figure of the pair counts. */
  unlike: boolean;
}

export type Matches = (operator: Operator, slot: Slot) => Match | undefined;

const FIRST = /, first at (\d+): (\S+) and (\S+)$/;
const KINDS = ["nan", "pos_inf", "neg_inf"] as const;

function areUnlike({ status, reason }: Pair, ours: Slot, theirs?: Slot): boolean {
  if (status === "equal") return false;
  const first = FIRST.exec(reason)?.slice(2) ?? [];
  return (
    first.some((value) => /nan|inf/.test(value)) ||
    KINDS.some(
      (kind) => ours[kind] != null && theirs?.[kind] != null && ours[kind] !== theirs[kind],
    )
  );
}

export function matchesOf(difference?: Difference, other?: Operators): Matches {
  const pairs = new Map(difference?.tensors.map((pair) => [`${pair.id} ${keyOf(pair)}`, pair]));
  const named = Map.groupBy(other?.operators ?? [], ({ name }) => name);
  return ({ id }, slot) => {
    const pair = pairs.get(`${id} ${slot.key}`);
    if (!pair) return undefined;
    // Of several with that name, as in a loop, the one with the same id.
    const namesakes = named.get(pair.other_node);
    const partner = namesakes?.find((each) => each.id === id) ?? namesakes?.at(0);
    const theirs = partner && slotsOf(partner).find(({ key }) => key === slot.key);
    return { pair, partner, theirs, unlike: areUnlike(pair, slot, theirs) };
  };
}

export const reasonOf = ({ reason }: Pair) =>
  reason.replace(FIRST, ". The first, at flat index $1, is $2 here and $3 in the other capture.");

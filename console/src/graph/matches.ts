// What each tensor of a capture was compared with in another.

import {
  type Difference,
  type Loss,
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
  loss?: Loss;
  /** One has a NaN or an infinity that the other lacks. */
  unlike: boolean;
}

export type Matches = (operator: Operator, slot: Slot) => Match | undefined;

const FIRST = /, first at (\d+): (\S+) and (\S+)$/;

/** With only their statistics, the reason tells. */
const areUnlike = ({ error, reason }: Pair) => error === "Infinity" || /^\S+ count: /.test(reason);

/** Several modules may end in one tensor. The innermost comes first, and is kept. */
const byPlace = <T extends Pair | Loss>(all: T[] = []) =>
  new Map(all.toReversed().map((each) => [`${each.places.a.id} ${each.places.a.key}`, each]));

export function matchesOf(difference?: Difference, other?: Operators): Matches {
  const [pairs, losses] = [byPlace(difference?.tensors), byPlace(difference?.losses)];
  const partners = new Map(other?.operators.map((operator) => [operator.id, operator]));
  return ({ id }, slot) => {
    const [pair, loss] = [pairs.get(`${id} ${slot.key}`), losses.get(`${id} ${slot.key}`)];
    if (!pair) return undefined;
    const partner = partners.get(pair.places.b.id);
    const theirs = partner && slotsOf(partner).find(({ key }) => key === pair.places.b.key);
    return { pair, partner, theirs, loss, unlike: areUnlike(pair) };
  };
}

export const reasonOf = ({ reason }: Pair) =>
  reason.replace(FIRST, ". The first, at flat index $1, is $2 here and $3 in the other capture.");

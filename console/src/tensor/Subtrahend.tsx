import { type DumpList, type Operator, optionsOf, type Slot, slotsOf } from "../api/dumps";
import { useJson } from "../api/resource";
import { list } from "../format";
import type { View } from "../route";
import { Select } from "../ui/parts";
import { Search } from "../ui/Search";

export interface Placed {
  operator: Operator;
  slot: Slot;
}

export const tensorsOf = (operators: Operator[] = []): Placed[] =>
  operators.flatMap((operator) => slotsOf(operator).map((slot) => ({ operator, slot })));

export const titleOf = ({ operator, slot }: Placed) =>
  `${slot.name || slot.key} of ${operator.name}`;

/** The stored tensor of the same name. In PyTorch's dumps and msprobe's, only operators have names. */
export function namesakeOf({ operator, slot }: Placed, others: Placed[], byOperator: boolean) {
  const stem = (name: string) => name.replace(/_quantized$/, "");
  const namesakes = others.filter((other) =>
    byOperator || !slot.name
      ? other.operator.name === operator.name && other.slot.key === slot.key
      : stem(other.slot.name) === stem(slot.name),
  );
  const stored = namesakes.filter((other) => other.slot.stored);
  const exact = stored.filter((other) => other.slot.name === slot.name);
  // A name recurs in a loop.
  return exact.find((other) => other.operator.id === operator.id) ?? exact.at(0) ?? stored.at(0);
}

interface Props extends View {
  ours?: Placed;
  theirs?: Placed;
  others: Placed[];
}

const RESET = { at: undefined, camera: undefined, axis: undefined };

/** Chooses what to subtract: any stored tensor of any dump. */
export function Subtrahend({ ours, theirs, others, params, update }: Props) {
  const dumps = useJson<DumpList>("weir/dumps").value?.dumps ?? [];
  const [rank, other] = [ours, theirs ?? ours].map((each) => each?.slot.shape?.length ?? 0);
  const axes = Array.from({ length: Math.abs(rank - other) + 1 }, (_, axis) => String(axis));
  return (
    <div class="row">
      <Select
        label="Subtract"
        value={params.b_dump ?? ""}
        options={[["", "Nothing"], ...optionsOf(dumps, dumps, params.b_dump)]}
        onChange={(dump) =>
          update({
            b_dump: dump || undefined,
            b_operator: undefined,
            b_tensor: undefined,
            ...RESET,
          })
        }
      />
      {params.b_dump && (
        <Search
          label="Find another tensor"
          items={others.filter(({ slot }) => slot.stored)}
          describe={(each) => ({ kind: list(each.slot.shape ?? []), name: titleOf(each) })}
          onChoose={({ operator, slot }) =>
            update({ b_operator: operator.id, b_tensor: slot.key, ...RESET })
          }
        />
      )}
      {params.b_dump && axes.length > 1 && (
        <Select
          label="Broadcast"
          value={params.axis ?? ""}
          options={[["", "NumPy's rule"], ...axes.map((n) => [n, `Paddle, axis ${n}`] as const)]}
          onChange={(axis) => update({ ...RESET, axis: axis || undefined })}
        />
      )}
    </div>
  );
}

import { type DumpList, type Operators, slotsOf, titleOf } from "../api/dumps";
import { useJson, useResource } from "../api/resource";
import { list } from "../format";
import { link, query, type View } from "../route";
import { Badge, Heading, Select } from "../ui/parts";
import { Await } from "../ui/states";
import { NUMPY_RULE } from "./broadcast";
import { differenceSource, dumpSource } from "./source";
import { TensorView } from "./TensorView";

const useOperators = (dump?: string) =>
  useJson<Operators>(dump && `weir/dumps/operators${query({ dump })}`).value?.operators ?? [];

/** Chooses what to subtract: any stored tensor of any dump. */
function Subtrahend({ params, update, rank }: View & { rank: number }) {
  const dumps = useJson<DumpList>("weir/dumps").value?.dumps ?? [];
  const tensors = useOperators(params.b_dump).flatMap((operator) =>
    slotsOf(operator)
      .filter((slot) => slot.stored)
      .map((slot) => ({ operator, slot, id: `${operator.id} ${slot.key}` })),
  );
  const chosen = `${params.b_operator} ${params.b_tensor}`;
  const other = tensors.find(({ id }) => id === chosen)?.slot.shape?.length ?? rank;
  const axes = Array.from({ length: Math.abs(rank - other) + 1 }, (_, axis) => String(axis));
  const reset = { at: undefined, camera: undefined, axis: undefined };
  const { operator: b_operator, tensor: b_tensor } = params;
  return (
    <div class="row">
      <Select
        label="Subtract"
        value={params.b_dump ?? ""}
        options={[
          ["", "Nothing"],
          ...dumps.map((dump) => [dump.name, titleOf(dump, dumps)] as const),
        ]}
        onChange={(dump) => update({ b_dump: dump || undefined, b_operator, b_tensor, ...reset })}
      />
      {params.b_dump && (
        <Select
          label="Its tensor"
          value={chosen}
          options={tensors.map(({ id, operator, slot }) => [
            id,
            `${operator.name} ${slot.key} ${list(slot.shape ?? [])}`,
          ])}
          onChange={(id) =>
            update({ b_operator: id.split(" ")[0], b_tensor: id.split(" ")[1], ...reset })
          }
        />
      )}
      {params.b_dump && axes.length > 1 && (
        <Select
          label="Broadcast"
          value={params.axis ?? ""}
          options={[["", "NumPy's rule"], ...axes.map((n) => [n, `Paddle, axis ${n}`] as const)]}
          onChange={(axis) => update({ ...reset, axis: axis || undefined })}
        />
      )}
    </div>
  );
}

export function TensorPage({ params, update }: View) {
  const { model, dump, operator: id, tensor, b_dump, b_operator, b_tensor, axis } = params;
  const operator = useOperators(dump).find((each) => each.id === id);
  const slot = operator && slotsOf(operator).find(({ key }) => key === tensor);
  const load = async () => {
    const a = await dumpSource(dump, id, tensor);
    if (!b_dump) return a;
    const b = await dumpSource(b_dump, b_operator, b_tensor);
    return differenceSource(a, b, Number(axis ?? NUMPY_RULE));
  };
  const source = useResource(load, [dump, id, tensor, b_dump, b_operator, b_tensor, axis]);
  const name = slot?.name || operator?.name || "Tensor";
  const against = b_dump === dump ? undefined : b_dump;
  return (
    <div class="page full">
      <Heading title={name} aside={b_dump && <Badge tone="warn">Difference</Badge>}>
        <div class="row spread">
          <p class="muted">
            {tensor?.replace(/(?<=put)/, " ")} of{" "}
            <a href={link("graph", { model, dump, against, node: id })}>
              {operator ? `${operator.type} ${operator.name}` : "its operator"}
            </a>
          </p>
          <Subtrahend {...{ params, update }} rank={slot?.shape?.length ?? 0} />
        </div>
      </Heading>
      <Await for={source}>
        {(ready) => <TensorView {...{ name, params, update }} source={ready} />}
      </Await>
    </div>
  );
}

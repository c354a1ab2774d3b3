import { useMemo } from "preact/hooks";

import type { Operators } from "../api/dumps";
import { useJson, useResource } from "../api/resource";
import { link, query, type View } from "../route";
import { Badge, Heading } from "../ui/parts";
import { Await, Empty } from "../ui/states";
import { dumpSource } from "./source";
import { namesakeOf, type Placed, Subtrahend, tensorsOf, titleOf } from "./Subtrahend";
import { TensorView } from "./TensorView";

function useDump(dump?: string) {
  const listing = useJson<Operators>(dump && `weir/dumps/operators${query({ dump })}`);
  return {
    ...listing,
    tensors: useMemo(() => tensorsOf(listing.value?.operators), [listing.value]),
  };
}

const find = (tensors: Placed[], id?: string, key?: string) =>
  tensors.find(({ operator, slot }) => operator.id === id && slot.key === key);

export function TensorPage({ params, update }: View) {
  const { model, dump, operator, tensor, b_dump, b_operator, b_tensor, axis } = params;
  const [a, b] = [useDump(dump), useDump(b_dump)];
  const ours = find(a.tensors, operator, tensor);
  const theirs = b_operator
    ? find(b.tensors, b_operator, b_tensor)
    : ours && namesakeOf(ours, b.tensors, !!a.value?.pytorch);
  const minus = { b_dump, b_operator: theirs?.operator.id, b_tensor: theirs?.slot.key, axis };
  const which = { dump, operator, tensor, ...(b_dump && minus) };
  const ready = !b_dump || theirs;
  const source = useResource(ready ? () => dumpSource(which) : undefined, [query(which)]);
  const name = ours?.slot.name || ours?.operator.name || "Tensor";
  const against = b_dump === dump ? undefined : b_dump;
  const badges = (
    <>
      {a.value?.request && <Badge>Request {a.value.request}</Badge>}
      {b_dump && <Badge tone="warn">Difference</Badge>}
    </>
  );
  return (
    <div class="page full">
      <Heading title={name} aside={badges}>
        <div class="row spread">
          <p class="muted">
            {tensor?.replace(/(?<=put)/, " ")} of{" "}
            <a href={link("graph", { model, dump, against, node: operator })}>
              {ours ? `${ours.operator.type} ${ours.operator.name}` : "its operator"}
            </a>
            {theirs && `, minus ${titleOf(theirs)}`}
          </p>
          <Subtrahend {...{ ours, theirs, params, update }} others={b.tensors} />
        </div>
      </Heading>
      {ready ? (
        <Await for={source}>
          {(values) => <TensorView {...{ name, params, update }} source={values} />}
        </Await>
      ) : (
        <Await for={a.value ? b : a}>
          {() => (
            <Empty title="The other capture has no such tensor">Find another to subtract.</Empty>
          )}
        </Await>
      )}
    </div>
  );
}

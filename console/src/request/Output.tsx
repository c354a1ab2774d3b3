import { useMemo } from "preact/hooks";

import { useResource } from "../api/resource";
import { list } from "../format";
import { localSource } from "../tensor/source";
import { sizeOf, type Tensor } from "../tensor/tensor";
import { LocalTensorView } from "../tensor/TensorView";
import { Await } from "../ui/states";
import { Ranking, topOf } from "./Ranking";
import { toTensor, type WireTensor } from "./wire";

export function TensorBox({ name, tensor }: { name: string; tensor: Tensor }) {
  const source = useResource(() => localSource(tensor), [tensor]);
  return <Await for={source}>{(ready) => <LocalTensorView name={name} source={ready} />}</Await>;
}

/** Scores are what has labels, or is a matrix of floats. They are those of the first sample. */
function scoresOf({ dtype, shape, data }: Tensor, labels?: string[]) {
  const scores = labels ?? (shape.length === 2 && shape[1] > 1 && dtype.startsWith("float"));
  const classes = shape.length > 1 ? sizeOf(shape.slice(1)) : data.length;
  return scores ? topOf(data.subarray(0, classes), labels) : [];
}

export function Output({ output, labels }: { output: WireTensor; labels?: string[] }) {
  const tensor = useMemo(() => toTensor(output), [output]);
  const scored = useMemo(() => (tensor ? scoresOf(tensor, labels) : []), [tensor, labels]);
  if (!tensor) {
    return <pre>{`BYTES ${list(output.shape)}\n${output.data.slice(0, 1000).join("\n")}`}</pre>;
  }
  return (
    <>
      {scored.length > 0 && (
        <section>
          <h3>
            Highest scores{tensor.shape.length > 1 && tensor.shape[0] > 1 && " of the first sample"}
          </h3>
          <Ranking scored={scored} />
        </section>
      )}
      <TensorBox name={output.name} tensor={tensor} />
    </>
  );
}

import { useMemo, useState } from "preact/hooks";

import { list, whole } from "../format";
import { changed, type Changes, type Params, type View } from "../route";
import { Empty } from "../ui/states";
import { arrangementOf, Controls } from "./Controls";
import { arrange } from "./layout";
import { Picture } from "./Picture";
import type { Source } from "./source";
import { Summary } from "./Summary";
import { positionOf, sizeOf } from "./tensor";

interface Props {
  name: string;
  source: Source;
}

function Arranged({ name, source, params, update }: Props & View) {
  const { shape } = source.figures;
  const through = positionOf(whole(params.at, 0, 0, sizeOf(shape) - 1), shape);
  const how = arrangementOf(params, shape);
  const arranged = arrange(shape, how, through);
  const layout = useMemo(() => arranged, [source, arranged.identity]);
  const selected = params.at === undefined ? undefined : through;
  return (
    <div class="workspace">
      <Controls {...{ how, layout, through, params, update }} />
      <Picture {...{ source, layout, selected, params, update }} />
      <Summary {...{ name, source }} goTo={(at) => update({ at, camera: undefined })} />
    </div>
  );
}

export function TensorView(props: Props & View) {
  const { shape, dtype } = props.source.figures;
  if (sizeOf(shape) === 0) return <Empty title={`A tensor of ${list(shape)} has no elements`} />;
  if (dtype === "string") return <Empty title="A tensor of strings has no picture" />;
  return <Arranged {...props} />;
}

/** For a tensor that only this page has, and no link could restore. */
export function LocalTensorView(props: Props) {
  const [params, setParams] = useState<Params>({});
  const update = (changes: Changes) => setParams((old) => changed(old, changes));
  return <TensorView {...props} {...{ params, update }} />;
}

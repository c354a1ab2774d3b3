import type { Port } from "../api/models";
import { useResource } from "../api/resource";
import { shapeText } from "../models/ModelPage";
import { Segments, Select } from "../ui/parts";
import { type Draft, parseShape } from "./drafts";
import { pixelsOf, type Scaling, SCALINGS } from "./image";

interface Props {
  port: Port;
  draft: Draft;
  change: (changes: Partial<Draft>) => void;
}

function Preview({ file, shape }: { file: File; shape: string }) {
  const { value, error } = useResource(
    async () => pixelsOf(file, parseShape(shape)),
    [file, shape],
  );
  if (!value) return error && <p class="small muted sentence">{error.message}</p>;
  return (
    <canvas
      class="preview"
      role="img"
      aria-label="The image as it is sent"
      width={value.width}
      height={value.height}
      ref={(canvas) => canvas?.getContext("2d")?.putImageData(value, 0, 0)}
    />
  );
}

export function InputField({ port, draft, change }: Props) {
  const { from } = draft;
  const text = port.datatype === "BYTES";
  const sources: [Draft["from"], string][] = [
    ["random", "Random"],
    ["values", "Values"],
    ["npy", ".npy"],
  ];
  if ([3, 4].includes(port.shape.length)) sources.push(["image", "Image"]);
  return (
    <fieldset class="stack tight">
      <legend>
        <strong>{port.name}</strong>{" "}
        <span class="muted">
          {port.datatype} {shapeText(port)}
        </span>
      </legend>
      <div class="row">
        {!text && (
          <Segments
            label="Source"
            value={from}
            options={sources}
            onChange={(from) => change({ from, file: undefined })}
          />
        )}
        {from !== "npy" && (
          <label class="field">
            <span>Shape</span>
            <input
              value={draft.shape}
              onInput={(event) => change({ shape: event.currentTarget.value })}
            />
          </label>
        )}
        {(from === "npy" || from === "image") && (
          <input
            key={from}
            type="file"
            aria-label="File"
            accept={from === "npy" ? ".npy" : "image/*"}
            onChange={(event) => change({ file: event.currentTarget.files?.[0] })}
          />
        )}
        {draft.file && <span class="small muted">Using {draft.file.name}</span>}
        {from === "image" && (
          <Select
            label="Scale to"
            value={draft.scaling}
            options={Object.entries(SCALINGS) as [Scaling, string][]}
            onChange={(scaling) => change({ scaling })}
          />
        )}
      </div>
      {from === "image" && draft.file && <Preview file={draft.file} shape={draft.shape} />}
      {from === "values" && (
        <textarea
          aria-label="Elements"
          rows={2}
          placeholder={text ? "One string on each line" : "1, 2.5, -3, NaN"}
          value={draft.values}
          onInput={(event) => change({ values: event.currentTarget.value })}
        />
      )}
    </fieldset>
  );
}

import { useModel } from "../models/listed";
import { ModelHeading } from "../models/ModelHeading";
import type { View } from "../route";
import { Segments } from "../ui/parts";
import { Await } from "../ui/states";
import { ImageForm } from "./ImageForm";
import { TensorForm } from "./TensorForm";
import { TextForm } from "./TextForm";

export function RequestPage({ params: { model = "", send }, update }: View) {
  const { listed, metadata: described } = useModel(model);
  const { text, images } = listed?.serving ?? {};
  const options: [string, string][] = [["tensors", "Tensors"]];
  if (images) options.unshift(["images", "Images"]);
  if (text) options.unshift(["text", "Text"]);
  const [kind] = options.find(([each]) => each === send) ?? options[0];
  return (
    <div class="page">
      <ModelHeading model={model} current="request" />
      <Await for={described}>
        {(metadata) => (
          <>
            {options.length > 1 && (
              <Segments
                label="Send"
                value={kind}
                options={options}
                onChange={(send) => update({ send })}
              />
            )}
            {text && kind === "text" && <TextForm model={model} task={text} />}
            {images && kind === "images" && <ImageForm model={model} task={images} />}
            {kind === "tensors" && <TensorForm {...{ model, metadata }} />}
          </>
        )}
      </Await>
    </div>
  );
}

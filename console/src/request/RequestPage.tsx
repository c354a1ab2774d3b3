import { useModel } from "../models/listed";
import { ModelHeading } from "../models/ModelHeading";
import type { View } from "../route";
import { Segments } from "../ui/parts";
import { Await } from "../ui/states";
import { TensorForm } from "./TensorForm";
import { TextForm } from "./TextForm";

export function RequestPage({ params: { model = "", send }, update }: View) {
  const { listed, metadata: described } = useModel(model);
  const task = listed?.serving?.text;
  const kind = send === "tensors" ? send : "text";
  return (
    <div class="page">
      <ModelHeading model={model} current="request" />
      <Await for={described}>
        {(metadata) => (
          <>
            {task && (
              <Segments
                label="Send"
                value={kind}
                options={[
                  ["text", "Text"],
                  ["tensors", "Tensors"],
                ]}
                onChange={(send) => update({ send })}
              />
            )}
            {task && kind === "text" ? (
              <TextForm {...{ model, task }} />
            ) : (
              <TensorForm {...{ model, metadata }} />
            )}
          </>
        )}
      </Await>
    </div>
  );
}

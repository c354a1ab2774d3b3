import { json, modelPath } from "../api/client";
import { findModel, type Listed, type Metadata } from "../api/models";
import { useResource } from "../api/resource";
import { ModelHeading } from "../models/ModelHeading";
import type { View } from "../route";
import { Segments } from "../ui/parts";
import { Await } from "../ui/states";
import { TensorForm } from "./TensorForm";
import { TextForm } from "./TextForm";

async function describe(model: string) {
  const metadata = await json<Metadata>(`v2/${modelPath(model)}`);
  const { models } = await json<{ models: Listed[] }>("weir/models");
  return { metadata, task: findModel(models, model)?.serving?.text };
}

export function RequestPage({ params: { model = "", send }, update }: View) {
  const described = useResource(() => describe(model), [model]);
  const kind = send === "tensors" ? send : "text";
  return (
    <div class="page">
      <ModelHeading model={model} current="request" />
      <Await for={described}>
        {({ metadata, task }) => (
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

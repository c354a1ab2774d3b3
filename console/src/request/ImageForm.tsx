import { useEffect, useMemo } from "preact/hooks";

import type { ImageTask } from "../api/models";
import { useKept } from "./kept";
import { TaskForm } from "./TaskForm";

const dataUrlOf = (file: File) =>
  new Promise<string>((resolve, reject) => {
    const reader = new FileReader();
    reader.onload = () => resolve(reader.result as string);
    reader.onerror = () => reject(new Error(`${file.name} can't be read`));
    reader.readAsDataURL(file);
  });

function Thumbnail({ file }: { file: File }) {
  const address = useMemo(() => URL.createObjectURL(file), [file]);
  useEffect(() => () => URL.revokeObjectURL(address), [address]);
  return <img class="thumbnail" src={address} alt={file.name} title={file.name} />;
}

/** The files go as they are, and the server resizes them as the model's own library would. */
export function ImageForm({ model, task }: { model: string; task: ImageTask }) {
  const [files, setFiles] = useKept<File[]>(`images ${model}`, () => []);
  const ask = async () => ({
    names: files.map(({ name }) => name),
    fields: { modality: "image", inputs: await Promise.all(files.map(dataUrlOf)) },
  });
  return (
    <TaskForm {...{ model, task, ask }}>
      <input
        type="file"
        multiple
        required={files.length === 0}
        accept="image/jpeg,image/png,image/webp"
        aria-label="Images"
        onChange={(event) => setFiles([...(event.currentTarget.files ?? [])])}
      />
      <div class="row">
        {files.map((file) => (
          <Thumbnail file={file} />
        ))}
      </div>
    </TaskForm>
  );
}

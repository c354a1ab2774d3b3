import { createRef } from "preact";

import { key, setKey } from "../api/client";

const dialog = createRef<HTMLDialogElement>();

export const askForKey = () => dialog.current?.showModal();

export function KeyDialog() {
  const field = createRef<HTMLInputElement>();
  const close = () => dialog.current?.close();
  const submit = (event: Event) => {
    event.preventDefault();
    setKey(field.current?.value.trim() ?? "");
    close();
  };
  return (
    <dialog ref={dialog} aria-labelledby="key-title">
      <form class="stack" onSubmit={submit}>
        <h2 id="key-title">Key</h2>
        <p class="muted">
          The API key shows models and sends requests. The admin key also opens batches, graphs,
          captures and model files. It is forgotten when this tab closes.
        </p>
        <input
          ref={field}
          type="password"
          aria-label="API key or admin key"
          autocomplete="off"
          pattern="[ -~]*"
          title="A key is printable ASCII"
          defaultValue={key.value}
        />
        <div class="row end">
          <button type="button" onClick={close}>
            Cancel
          </button>
          <button class="primary">Use this key</button>
        </div>
      </form>
    </dialog>
  );
}

import type { ComponentChildren } from "preact";
import { useState } from "preact/hooks";

import { call, json } from "../api/client";
import type { TextTask } from "../api/models";
import { useAction } from "../api/resource";
import { Card } from "../ui/parts";
import { Problem } from "../ui/states";
import { Curl } from "./Curl";
import type { Scored } from "./Ranking";
import { type Answered, TaskReply } from "./TaskReply";
import { mayHaveRun, type Resend, Trace } from "./Trace";

export interface Asked {
  names: string[];
  fields: object;
}

interface Props {
  model: string;
  task: TextTask;
  ask: () => Asked | Promise<Asked>;
  children: ComponentChildren;
}

const MOST_WORDS = 20;

/** The heaviest words of each sparse vector, by their text. */
async function wordsOf(model: string, reply: unknown): Promise<Scored[][]> {
  const heaviest = (reply as { index: number; value: number }[][]).map((weights) =>
    weights.toSorted((a, b) => b.value - a.value).slice(0, MOST_WORDS),
  );
  const ids = heaviest.flat().map(({ index }) => [index]);
  const body = JSON.stringify({ model, ids, skip_special_tokens: false });
  const words = ids.length > 0 ? await json<string[]>("decode", body) : [];
  return heaviest.map((weights) =>
    weights.map(({ value }) => ({ label: words.shift()!, score: value })),
  );
}

/** Sends what its fields hold as a request of text or images, and shows the reply. */
export function TaskForm({ model, task, ask, children }: Props) {
  const { value, error, busy, run } = useAction<Answered & { body: string }>();
  const [sent, setSent] = useState("");
  const spelled = model.replace("/", ":");
  const path = task === "tag" || task === "answer" ? `models/${encodeURIComponent(spelled)}` : task;
  const resend: Resend = (id) => {
    const body = JSON.stringify({ ...(JSON.parse(sent) as object), probe: true });
    return call(path, body, "POST", { "X-Request-Id": id });
  };
  const send = async () => {
    const { names, fields } = await ask();
    const body = JSON.stringify({ model: spelled, ...fields });
    setSent(body);
    const reply = await json<unknown>(path, body);
    return {
      task,
      body,
      names,
      reply: task === "embed_sparse" ? await wordsOf(spelled, reply) : reply,
    };
  };
  return (
    <>
      <form class="card" onSubmit={(event) => (event.preventDefault(), run(send))}>
        {children}
        <div class="row">
          <button class="primary" disabled={busy}>
            {busy ? "Sending…" : "Send"}
          </button>
        </div>
      </form>
      {error && <Problem error={error} />}
      {mayHaveRun(error) && <Trace {...{ model, resend }} failed />}
      {value && (
        <>
          <Card title="Reply">
            <Trace {...{ model, resend }} />
            <TaskReply {...value} />
          </Card>
          <Curl path={path} body={value.body} />
        </>
      )}
    </>
  );
}

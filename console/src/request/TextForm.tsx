import { useMemo, useState } from "preact/hooks";

import { json, nameOf } from "../api/client";
import type { TextTask } from "../api/models";
import { useAction } from "../api/resource";
import { makeTensor } from "../tensor/tensor";
import { Card } from "../ui/parts";
import { Problem } from "../ui/states";
import { Curl } from "./Curl";
import { TensorBox } from "./Output";
import { Ranking, type Scored } from "./Ranking";

interface Answered {
  path: TextTask;
  body: string;
  texts: string[];
  reply: unknown;
}

function Embeddings({ vectors }: { vectors: number[][] }) {
  const tensor = useMemo(() => {
    const shape = [vectors.length, vectors[0].length].slice(vectors.length === 1 ? 1 : 0);
    return makeTensor("float32", shape, Float32Array.from(vectors.flat()).buffer);
  }, [vectors]);
  return <TensorBox name="embeddings" tensor={tensor} />;
}

function Reply({ path, texts, reply }: Answered) {
  if (path === "embed") return <Embeddings vectors={reply as number[][]} />;
  if (path === "rerank") {
    const ranks = reply as { index: number; score: number }[];
    return <Ranking scored={ranks.map(({ index, score }) => ({ label: texts[index], score }))} />;
  }
  return (reply as Scored[][]).map((scored, i) => (
    <section>
      <h3>{texts[i]}</h3>
      <Ranking scored={scored.slice(0, 5)} />
    </section>
  ));
}

export function TextForm({ model, task }: { model: string; task: TextTask }) {
  const [query, setQuery] = useState("");
  const [lines, setLines] = useState("");
  const { value, error, busy, run } = useAction<Answered>();
  const send = async () => {
    const texts = lines.split("\n").filter((line) => line.trim());
    const inputs = task === "predict" ? texts.map((text) => [text]) : texts;
    const fields = task === "rerank" ? { query, texts } : { inputs };
    const body = JSON.stringify({ model: nameOf(model), ...fields });
    return { path: task, body, texts, reply: await json<unknown>(task, body) };
  };
  return (
    <>
      <form class="card" onSubmit={(event) => (event.preventDefault(), run(send))}>
        {task === "rerank" && (
          <input
            required
            aria-label="Query"
            placeholder="The query"
            value={query}
            onInput={(event) => setQuery(event.currentTarget.value)}
          />
        )}
        <textarea
          required
          aria-label="Texts"
          rows={3}
          placeholder="One text on each line"
          value={lines}
          onInput={(event) => setLines(event.currentTarget.value)}
        />
        <div class="row">
          <button class="primary" disabled={busy}>
            {busy ? "Sending…" : "Send"}
          </button>
        </div>
      </form>
      {error && <Problem error={error} />}
      {value && (
        <>
          <Card title="Reply">
            <Reply {...value} />
          </Card>
          <Curl {...value} />
        </>
      )}
    </>
  );
}

import { useMemo, useState } from "preact/hooks";

import { call, json } from "../api/client";
import type { TextTask } from "../api/models";
import { useAction } from "../api/resource";
import { makeTensor } from "../tensor/tensor";
import { Card } from "../ui/parts";
import { Problem } from "../ui/states";
import { Curl } from "./Curl";
import { useKept } from "./kept";
import { Likeness } from "./Likeness";
import { TensorBox } from "./Output";
import { Ranking, type Scored } from "./Ranking";
import { mayHaveRun, type Resend, Trace } from "./Trace";

interface Answered {
  path: TextTask;
  body: string;
  texts: string[];
  reply: unknown;
}

function Embeddings({ texts, vectors }: { texts: string[]; vectors: number[][] }) {
  const tensor = useMemo(() => {
    const shape = [vectors.length, vectors[0].length].slice(vectors.length === 1 ? 1 : 0);
    return makeTensor("float32", shape, Float32Array.from(vectors.flat()).buffer);
  }, [vectors]);
  return (
    <>
      {texts.length > 1 && <Likeness {...{ texts, vectors }} />}
      <TensorBox name="embeddings" tensor={tensor} />
    </>
  );
}

function Reply({ path, texts, reply }: Answered) {
  if (path === "embed") return <Embeddings texts={texts} vectors={reply as number[][]} />;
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
  const [query, setQuery] = useKept(`query ${model}`, () => "");
  const [lines, setLines] = useKept(`texts ${model}`, () => "");
  const { value, error, busy, run } = useAction<Answered>();
  const [sent, setSent] = useState("");
  const resend: Resend = (id) => {
    const body = JSON.stringify({ ...(JSON.parse(sent) as object), probe: true });
    return call(task, body, "POST", { "X-Request-Id": id });
  };
  const send = async () => {
    const texts = lines.split("\n").filter((line) => line.trim());
    const inputs = task === "predict" ? texts.map((text) => [text]) : texts;
    const fields = task === "rerank" ? { query, texts } : { inputs };
    const body = JSON.stringify({ model: model.replace("/", ":"), ...fields });
    setSent(body);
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
      {mayHaveRun(error) && <Trace {...{ model, resend }} failed />}
      {value && (
        <>
          <Card title="Reply">
            <Trace {...{ model, resend }} />
            <Reply {...value} />
          </Card>
          <Curl {...value} />
        </>
      )}
    </>
  );
}

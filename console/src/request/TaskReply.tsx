import { useMemo } from "preact/hooks";

import type { TextTask } from "../api/models";
import { makeTensor } from "../tensor/tensor";
import { Found, type Span } from "./Found";
import { Likeness } from "./Likeness";
import { TensorBox } from "./Output";
import { Ranking, type Scored } from "./Ranking";

export interface Answered {
  task: TextTask;
  /** The texts, or the names of the images. */
  names: string[];
  reply: unknown;
}

const MOST_LABELS = 5;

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

export function TaskReply({ task, names, reply }: Answered) {
  if (task === "embed") return <Embeddings texts={names} vectors={reply as number[][]} />;
  if (task === "rerank") {
    const ranks = reply as { index: number; score: number }[];
    return <Ranking scored={ranks.map(({ index, score }) => ({ label: names[index], score }))} />;
  }
  if (task === "answer") {
    return (
      <Found name="Answer" text={names[0]} spans={[{ ...(reply as Span), label: "answer" }]} />
    );
  }
  if (task === "tag") {
    return (reply as (Span & { entity_group: string })[][]).map((entities, i) => (
      <Found
        name="Entities"
        text={names[i]}
        spans={entities.map((each) => ({ ...each, label: each.entity_group }))}
      />
    ));
  }
  return (reply as Scored[][]).map((scored, i) => (
    <section>
      <h3>{names[i]}</h3>
      <Ranking scored={task === "predict" ? scored.slice(0, MOST_LABELS) : scored} />
    </section>
  ));
}

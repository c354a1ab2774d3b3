import type { TextTask } from "../api/models";
import { useKept } from "./kept";
import { type Asked, TaskForm } from "./TaskForm";

export function TextForm({ model, task }: { model: string; task: TextTask }) {
  const [query, setQuery] = useKept(`query ${model}`, () => "");
  const [lines, setLines] = useKept(`texts ${model}`, () => "");
  const answers = task === "answer";
  const ask = (): Asked => {
    if (answers) return { names: [lines], fields: { inputs: { question: query, context: lines } } };
    const texts = lines.split("\n").filter((line) => line.trim());
    const inputs = task === "predict" ? texts.map((text) => [text]) : texts;
    return { names: texts, fields: task === "rerank" ? { query, texts } : { inputs } };
  };
  return (
    <TaskForm {...{ model, task, ask }}>
      {(task === "rerank" || answers) && (
        <input
          required
          aria-label={answers ? "Question" : "Query"}
          placeholder={answers ? "The question" : "The query"}
          value={query}
          onInput={(event) => setQuery(event.currentTarget.value)}
        />
      )}
      <textarea
        required
        aria-label={answers ? "Context" : "Texts"}
        rows={3}
        placeholder={answers ? "The text that holds the answer" : "One text on each line"}
        value={lines}
        onInput={(event) => setLines(event.currentTarget.value)}
      />
    </TaskForm>
  );
}

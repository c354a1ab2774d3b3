import { figure } from "../format";
import { Table } from "../ui/parts";

/** An entity or an answer. Its ends count code points. */
export interface Span {
  label: string;
  score: number;
  start: number;
  end: number;
}

/** A text with what was found in it marked. The spans must be in order. */
export function Found({ text, spans, name }: { text: string; spans: Span[]; name: string }) {
  const characters = [...text];
  const part = (start: number, end?: number) => characters.slice(start, end).join("");
  const after = (i: number) => spans[i - 1]?.end ?? 0;
  return (
    <section aria-label={name}>
      <p class="found">
        {spans.map(({ start, end, label }, i) => (
          <>
            {part(after(i), start)}
            <mark title={label}>{part(Math.max(start, after(i)), end)}</mark>
          </>
        ))}
        {part(after(spans.length))}
      </p>
      {spans.length > 0 && (
        <Table columns={["Text", "Label", "Score"]}>
          {spans.map(({ start, end, label, score }) => (
            <tr>
              <th scope="row">{part(start, end)}</th>
              <td>{label}</td>
              <td class="number">{figure(score)}</td>
            </tr>
          ))}
        </Table>
      )}
    </section>
  );
}

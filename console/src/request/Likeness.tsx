import { Table } from "../ui/parts";

/** Past this, the table has only each text's nearest. */
const MOST_COLUMNS = 12;

const dot = (a: number[], b: number[]) => a.reduce((sum, x, i) => sum + x * b[i], 0);

/** The cosine of each text's embedding with each other's. */
export function Likeness({ texts, vectors }: { texts: string[]; vectors: number[][] }) {
  const norms = vectors.map((vector) => Math.sqrt(dot(vector, vector)));
  const columns = texts.length <= MOST_COLUMNS ? [...texts.keys()] : [];
  const row = (text: string, i: number) => {
    const cosines = vectors.map((other, j) => dot(vectors[i], other) / (norms[i] * norms[j]));
    const nearest = cosines
      .with(i, -Infinity)
      .reduce((best, x, j, all) => (x > all[best] ? j : best), i);
    return (
      <tr>
        <th scope="row">
          {i + 1}. {text}
        </th>
        {columns.map((j) => (
          <td class="number shaded" style={{ "--depth": `${45 * Math.max(cosines[j], 0)}%` }}>
            {cosines[j].toFixed(2)}
          </td>
        ))}
        <td>
          {nearest === i
            ? ""
            : `${nearest + 1}. ${texts[nearest]} (${cosines[nearest].toFixed(2)})`}
        </td>
      </tr>
    );
  };
  return (
    <section class="tall" aria-label="Likeness">
      <h3>How alike the texts are, by cosine</h3>
      <Table columns={["Text", ...columns.map((j) => `#${j + 1}`), "Most like"]}>
        {texts.map(row)}
      </Table>
    </section>
  );
}

import { figure } from "../format";

export interface Scored {
  label: string;
  score: number;
}

const TOP = 5;

/** The highest few. Without labels, a class is known by its index. */
export function topOf(scores: Iterable<number | bigint>, labels: string[] = []): Scored[] {
  return Array.from(scores, (score, i) => ({ label: labels[i] || `#${i}`, score: Number(score) }))
    .filter(({ score }) => Number.isFinite(score))
    .sort((a, b) => b.score - a.score)
    .slice(0, TOP);
}

export function Ranking({ scored }: { scored: Scored[] }) {
  const scores = scored.map(({ score }) => score);
  // A bar's length means nothing for scores that have no floor, such as logits.
  const longest = scores.every((score) => score >= 0) ? Math.max(1, ...scores) : undefined;
  return (
    <ol class="ranking" aria-label="Highest scores">
      {scored.map(({ label, score }) => (
        <li>
          <span>{label}</span>
          {longest ? <i style={{ width: `max(2px, ${(100 * score) / longest}%)` }} /> : <span />}
          <span class="number">{figure(score)}</span>
        </li>
      ))}
    </ol>
  );
}

import { KEPT_INTERVALS } from "../api/rates";
import { NONE } from "../format";

interface Props {
  label: string;
  history: (number | null)[];
  format: (value: number) => string;
}

/** A live figure, over a line of its last minute. */
export function Meter({ label, history, format }: Props) {
  const top = Math.max(...history.map(Number)) || 1;
  const first = KEPT_INTERVALS - history.length;
  const line = history.map((value, i) => `${first + i},${(1 - Number(value) / top).toFixed(3)}`);
  const latest = history.at(-1);
  return (
    <div class="card meter" role="group" aria-label={label}>
      <span class="muted">{label}</span>
      <strong>{latest == null ? NONE : format(latest)}</strong>
      <svg viewBox={`0 -0.1 ${KEPT_INTERVALS - 1} 1.2`} preserveAspectRatio="none" aria-hidden>
        <line x2={KEPT_INTERVALS} y1={1} y2={1} />
        <polygon points={`${first},1 ${line.join(" ")} ${KEPT_INTERVALS - 1},1`} />
        <polyline points={line.join(" ")} />
      </svg>
    </div>
  );
}

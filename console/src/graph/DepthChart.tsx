import { useMemo, useRef } from "preact/hooks";

import type { Difference } from "../api/dumps";
import { clamp, share } from "../format";
import { useSize } from "../ui/size";
import { TOP_LOSSES } from "./Losses";

const [HEIGHT, LEFT, RIGHT, TOP, BOTTOM] = [132, 62, 18, 14, 22];
const MOST_DECADES = 5;

/** The outputs that have some error, in the order in which they ran. */
function pointsOf({ tensors }: Difference) {
  const outputs = tensors.filter(({ tensor, error }) => tensor.startsWith("output") && error);
  return outputs.map(({ node, places, error }) => ({
    node,
    id: places.a.id,
    error: Number(error),
  }));
}

/** The powers of ten that span the finite errors. */
function decadesOf(errors: number[]): number[] {
  const powers = errors.filter(Number.isFinite).map(Math.log10);
  const high = Math.ceil(powers.reduce((a, b) => Math.max(a, b), powers[0] ?? 0));
  const least = Math.floor(powers.reduce((a, b) => Math.min(a, b), high - 1));
  const length = Math.min(high - least, MOST_DECADES) + 1;
  return Array.from({ length }, (_, i) => high - i);
}

interface Props {
  difference: Difference;
  selected?: string;
  goTo: (id: string) => void;
}

/** The error in each tensor, from the model's inputs to its outputs. */
export function DepthChart({ difference, selected, goTo }: Props) {
  const element = useRef<HTMLElement>(null);
  const { width } = useSize(element);
  const points = useMemo(() => pointsOf(difference), [difference]);
  const decades = useMemo(() => decadesOf(points.map(({ error }) => error)), [points]);
  const step = (width - LEFT - RIGHT) / Math.max(points.length - 1, 1);
  const left = (i: number) => LEFT + i * step;
  const top = (error: number) =>
    TOP +
    (HEIGHT - TOP - BOTTOM) * clamp((decades[0] - Math.log10(error)) / (decades.length - 1), 0, 1);
  const placeOf = (id?: string) => points.findIndex((point) => point.id === id);
  const pick = ({ clientX }: MouseEvent) => {
    const x = clientX - element.current!.getBoundingClientRect().left;
    const nearest = points.at(clamp(Math.round((x - LEFT) / step), 0, points.length - 1));
    if (nearest) goTo(nearest.id);
  };
  const marks = difference.losses.slice(0, TOP_LOSSES).map((loss, i) => {
    const { id } = loss.places.a;
    const label = `${i + 1}. ${loss.node} adds ${share(loss.error_added)}`;
    return (
      <g
        class={`mark ${i === 0 ? "worst" : ""}`}
        role="button"
        tabindex={0}
        aria-label={label}
        transform={`translate(${left(placeOf(id))} ${top(Number(loss.error_out))})`}
        onClick={(event) => (event.stopPropagation(), goTo(id))}
        onKeyDown={({ key }) => key === "Enter" && goTo(id)}
      >
        <title>{label}</title>
        <circle r={9} />
        <text dy={4}>{i + 1}</text>
      </g>
    );
  });
  const at = left(placeOf(selected));
  return (
    <figure class="plot depth-chart" ref={element} aria-label="Error along the model's depth">
      <svg height={HEIGHT} onClick={pick}>
        {decades.map((power) => (
          <g transform={`translate(0 ${top(10 ** power)})`}>
            <line x1={LEFT} x2={width - RIGHT} />
            <text x={LEFT - 12} dy={4} text-anchor="end">
              {share(10 ** power)}
            </text>
          </g>
        ))}
        <text x={(LEFT + width) / 2} y={HEIGHT - 6} text-anchor="middle">
          Error in each tensor, from the inputs to the outputs
        </text>
        {placeOf(selected) >= 0 && <line class="here" x1={at} x2={at} y2={HEIGHT - BOTTOM} />}
        <polyline points={points.map(({ error }, i) => `${left(i)},${top(error)}`).join(" ")} />
        {marks.toReversed()}
      </svg>
    </figure>
  );
}

import { useRef } from "preact/hooks";

import { compact } from "../format";
import { useSize } from "./size";

interface Axis {
  name: string;
  unit: string;
}

export interface Series {
  name: string;
  x: Axis;
  y: Axis;
  points: { x: number; y: number; label: string }[];
}

const [HEIGHT, LEFT, RIGHT, TOP, BOTTOM] = [260, 48, 16, 10, 42];

export const axisTitle = ({ name, unit }: Axis) =>
  unit && unit !== name ? `${name} (${unit})` : name;

/** Round numbers that span the values and zero. */
function ticksOf(values: number[]): number[] {
  const [low, high] = [Math.min, Math.max].map((pick) => values.reduce((a, b) => pick(a, b), 0));
  const rough = (high - low || 1) / 5;
  const power = 10 ** Math.floor(Math.log10(rough));
  const step = power * [1, 2, 5, 10].find((factor) => power * factor >= rough)!;
  const first = Math.floor(low / step);
  const length = Math.max(Math.ceil(high / step) - first + 1, 2);
  return Array.from({ length }, (_, i) => (first + i) * step);
}

/** Lines that share their axes. */
export function Plot({ lines }: { lines: Series[] }) {
  const element = useRef<HTMLElement>(null);
  const { width } = useSize(element);
  const all = lines.flatMap(({ points }) => points);
  const [xs, ys] = [ticksOf(all.map(({ x }) => x)), ticksOf(all.map(({ y }) => y))];
  const share = (value: number, ticks: number[]) => (value - ticks[0]) / (ticks.at(-1)! - ticks[0]);
  const left = (x: number) => LEFT + (width - LEFT - RIGHT) * share(x, xs);
  const top = (y: number) => TOP + (HEIGHT - TOP - BOTTOM) * (1 - share(y, ys));
  const hue = (i: number) => ({ "--hue": `var(--series-${i % 6})` });
  return (
    <figure class="plot" ref={element}>
      <svg height={HEIGHT} role="img" aria-label={`${lines[0].y.name} by ${lines[0].x.name}`}>
        {ys.map((y) => (
          <g transform={`translate(0 ${top(y)})`}>
            <line x1={LEFT} x2={width - RIGHT} />
            <text x={LEFT - 8} dy={4} text-anchor="end">
              {compact(y)}
            </text>
          </g>
        ))}
        {xs.map((x) => (
          <text x={left(x)} y={HEIGHT - BOTTOM + 18} text-anchor="middle">
            {compact(x)}
          </text>
        ))}
        <text x={(LEFT + width) / 2} y={HEIGHT - 5} text-anchor="middle">
          {axisTitle(lines[0].x)}
        </text>
        {lines.map(({ points }, i) => (
          <g style={hue(i)}>
            <polyline points={points.map(({ x, y }) => `${left(x)},${top(y)}`).join(" ")} />
            {points.length <= 50 &&
              points.map(({ x, y, label }) => (
                <circle cx={left(x)} cy={top(y)} r={3.5}>
                  <title>{`${label} ${compact(x)}, ${compact(y)}`}</title>
                </circle>
              ))}
          </g>
        ))}
      </svg>
      <figcaption class="legend">
        {lines.map(({ name }, i) => (
          <span>
            <i class="swatch" style={hue(i)} /> {name}
          </span>
        ))}
      </figcaption>
    </figure>
  );
}

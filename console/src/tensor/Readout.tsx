import { useResource } from "../api/resource";
import { clamp, figure, list } from "../format";
import { css, type Scale, SPECIAL } from "./colours";
import type { Layout } from "./layout";
import { indexIn, type Patch } from "./patch";
import type { Source } from "./source";
import { exactText, offsetOf, type Position } from "./tensor";

interface Props {
  source: Source;
  layout: Layout;
  patches: Patch[];
  position?: Position;
}

function loadedText({ layout, patches }: Props, position: Position): string | undefined {
  for (const patch of patches) {
    const index = indexIn(patch, layout.cellOf(position));
    if (index !== undefined) return exactText(patch.values, index);
  }
}

/** One element exactly. If the picture skipped it, it is fetched by itself. */
export function Readout(props: Props) {
  const { source, position, patches } = props;
  const loaded = position && loadedText(props, position);
  const fetchOne = async () => {
    const one = await source.read((by) => ({ rows: [offsetOf(position!, by)], columns: [0] }));
    return exactText(one, 0);
  };
  const wanted = position && loaded === undefined && patches.length > 0;
  const fetched = useResource(wanted ? fetchOne : undefined, [source, wanted, String(position)]);
  if (!position) return <span class="muted">Point at a cell for its exact value</span>;
  return (
    <output class="readout" aria-label="Element">
      <span class="muted">{list(position)} = </span>
      {loaded ?? fetched.value ?? "…"}
    </output>
  );
}

/** Enough to tell the two ends apart. */
const digitsFor = ({ low, high }: Scale) =>
  clamp(2 + Math.ceil(Math.log10(Math.max(-low, high) / (high - low))), 3, 17);

export const Legend = ({ scale }: { scale: Scale }) => (
  <div class="legend">
    <span>{figure(scale.low, digitsFor(scale))}</span>
    <i
      class="ramp"
      style={{ background: `linear-gradient(90deg, ${scale.ramp.map(css).join()})` }}
    />
    <span>{figure(scale.high, digitsFor(scale))}</span>
    {Object.entries(SPECIAL).map(([name, colour]) => (
      <span>
        <i style={{ background: css(colour) }} /> {name}
      </span>
    ))}
  </div>
);

import { save } from "../api/client";
import { useAction } from "../api/resource";
import { count, extreme, figure, list, NONE } from "../format";
import { Facts } from "../ui/parts";
import { Problem } from "../ui/states";
import type { Figures, Source } from "./source";
import { positionOf, sizeOf } from "./tensor";

function Histogram({ finite, dtype }: { finite: NonNullable<Figures["finite"]>; dtype: string }) {
  const { histogram, min, max } = finite;
  const tallest = Math.max(...histogram);
  const edge = (bin: number) =>
    figure(min + (max / histogram.length - min / histogram.length) * bin);
  return (
    <figure class="histogram" aria-label="Histogram of the finite values">
      <div>
        {histogram.map((n, bin) => (
          <i
            title={`${edge(bin)} to ${edge(bin + 1)}: ${count(n)}`}
            style={{ height: n > 0 ? `max(2px, ${(100 * n) / tallest}%)` : "0" }}
          />
        ))}
      </div>
      <figcaption class="row spread small muted">
        <span>{extreme(min, dtype)}</span>
        <span>{extreme(max, dtype)}</span>
      </figcaption>
    </figure>
  );
}

interface Props {
  name: string;
  source: Source;
  goTo: (flat: number) => void;
}

export function Summary({ name, source: { figures, download }, goTo }: Props) {
  const { finite, shape } = figures;
  const saving = useAction();
  const place = (label: string, flat: number | null | undefined) =>
    flat == null ? (
      NONE
    ) : (
      <button class="link" aria-label={`Go to ${label}`} onClick={() => goTo(flat)}>
        {list(positionOf(flat, shape))}
      </button>
    );
  const file = `${name.replace(/[^\w.-]+/g, "_").replace(/^_+|\.npy$/g, "") || "tensor"}.npy`;
  const saveFile = async () => save(file, await download());
  return (
    <aside class="details stack" aria-label="Figures">
      {finite && <Histogram finite={finite} dtype={figures.dtype} />}
      <Facts
        of={{
          Type: figures.dtype,
          Shape: list(shape),
          Elements: count(sizeOf(shape)),
          Minimum: extreme(finite?.min, figures.dtype, 7),
          Maximum: extreme(finite?.max, figures.dtype, 7),
          Mean: figure(finite?.mean, 7),
          Norm: figure(finite?.norm, 7),
          Argmin: place("argmin", finite?.argmin),
          Argmax: place("argmax", finite?.argmax),
          Zeros: count(figures.zeros),
          NaN: count(figures.nan),
          Infinities: count(figures.pos_inf + figures.neg_inf),
          ...(figures.nan > 0 && { "First NaN": place("the first NaN", figures.first_nan) }),
          ...(figures.first_inf !== null && {
            "First infinity": place("the first infinity", figures.first_inf),
          }),
        }}
      />
      <button disabled={saving.busy} onClick={() => saving.run(saveFile)}>
        Download .npy
      </button>
      {saving.error && <Problem error={saving.error} />}
    </aside>
  );
}

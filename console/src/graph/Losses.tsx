import type { Difference, Loss } from "../api/dumps";
import { share } from "../format";
import { link, type Params } from "../route";

export const TOP_LOSSES = 5;

export function LossNotice({ loss, params }: { loss: Loss; params: Params }) {
  const { model, dump } = params;
  const { cause } = loss;
  const { id: operator, key: tensor } = cause?.places.a ?? {};
  return (
    <div class="stack tight">
      <p>
        It adds <strong>{share(loss.error_added)}</strong> error: {share(loss.error_in)} goes in,
        and {share(loss.error_out)} comes out.
      </p>
      {cause && <p class="sentence">{cause.text}.</p>}
      {cause && (
        <a
          href={link("tensor", { model, dump, operator, tensor, at: cause.index, colours: "full" })}
        >
          {cause.channel === null ? "Go to the value" : `Go to channel ${cause.channel}`}
        </a>
      )}
    </div>
  );
}

interface Props {
  difference: Difference;
  params: Params;
  goTo: (id: string) => void;
}

export function Losses({ difference: { losses, leave_out: names }, params, goTo }: Props) {
  if (losses.length === 0) return null;
  return (
    <>
      <section>
        <h3>Layers that add the most error</h3>
        <ol class="stack tight" aria-label="Largest losses">
          {losses.slice(0, TOP_LOSSES).map((loss, i) => (
            <li class="slot">
              <button class="link" onClick={() => goTo(loss.places.a.id)}>
                {i + 1}. {loss.node}
              </button>
              <LossNotice {...{ loss, params }} />
            </li>
          ))}
        </ol>
      </section>
      {names.length > 0 && (
        <section>
          <h3>Keep these in full precision</h3>
          <pre aria-label="Nodes to leave out">{names.join("\n")}</pre>
        </section>
      )}
    </>
  );
}

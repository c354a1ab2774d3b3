import type { Difference, Findings, Operator, Operators, Slot } from "../api/dumps";
import { count, extreme, figure, list } from "../format";
import { link, type Params } from "../route";
import { Badge } from "../ui/parts";
import { LossNotice } from "./Losses";
import { type Matches, reasonOf } from "./matches";

interface Props {
  operator: Operator;
  graph: Operators;
  matches: Matches;
  difference?: Difference;
  params: Params;
  deselect: () => void;
}

function NotFinite({ slot, where = "" }: { slot: Slot; where?: string }) {
  const infinities = (slot.pos_inf ?? 0) + (slot.neg_inf ?? 0);
  return (
    <>
      {!!slot.nan && <Badge tone="nan">{`${count(slot.nan)} NaN${where}`}</Badge>}
      {infinities > 0 && <Badge tone="inf">{`${count(infinities)} Inf${where}`}</Badge>}
    </>
  );
}

function TensorCard({ slot, operator, graph, matches, params }: Props & { slot: Slot }) {
  const { model, dump, against } = params;
  const here = { model, dump, operator: operator.id, tensor: slot.key };
  const { pair, partner, theirs } = matches(operator, slot) ?? {};
  const minus = { b_dump: against, b_operator: partner?.id, b_tensor: theirs?.key };
  const { reply_nan, first_nan, reply_inf, first_inf } = graph.findings ?? {};
  const at =
    [reply_nan, first_nan, reply_inf, first_inf].find(
      (seen) => seen?.id === operator.id && seen.key === slot.key,
    )?.index ?? undefined;
  return (
    <li class="slot">
      <strong>{slot.name || slot.key}</strong>
      <span class="muted">
        {slot.dtype?.toLowerCase()} {slot.shape && !slot.uncut && list(slot.shape)}{" "}
        {slot.constant && "· constant"}
      </span>
      {slot.min != null && (
        <span class="muted">
          {extreme(slot.min, slot.dtype)} to {extreme(slot.max, slot.dtype)}, mean{" "}
          {figure(slot.mean)}
        </span>
      )}
      {partner && (
        <span class="muted">
          Against {theirs?.name || theirs?.key} of {partner.name}
          {pair?.dequantized && ", dequantized"}
        </span>
      )}
      {against && !pair && !slot.uncut && <span class="muted">It has no partner</span>}
      {pair && (
        <span class={pair.reason ? "differs" : "muted"}>{reasonOf(pair) || "Both agree"}</span>
      )}
      <div class="row">
        <NotFinite slot={slot} />
        {theirs && <NotFinite slot={theirs} where=" in the other" />}
        {slot.stored && (
          <a href={link("tensor", { ...here, at })}>
            {at === undefined ? "View" : "Go to the element"}
          </a>
        )}
        {slot.stored && theirs?.stored && (
          <a href={link("tensor", { ...here, ...minus })}>Difference</a>
        )}
        {slot.stored === false && (
          <span class="small muted">
            {slot.uncut
              ? "The request's own part of it is not known. The whole batch has it."
              : "Only its statistics were kept"}
          </span>
        )}
      </div>
    </li>
  );
}

function originText({ id }: Operator, found?: Findings): string | undefined {
  const kinds = [
    ["NaN", found?.first_nan, found?.reply_nan],
    ["infinity", found?.first_inf, found?.reply_inf],
  ] as const;
  for (const [what, first, reply] of kinds) {
    const seen = [first, reply].find((each) => each?.id === id);
    if (!seen) continue;
    const which = seen === first ? `first ${what}` : `${what} that reached the reply`;
    const harmless = reply && reply.id !== id ? " The one in the reply began elsewhere." : "";
    return seen.inherited
      ? `The ${which} is here, but an input or a weight had one already.${harmless}`
      : `This operator made the ${which}.${harmless}`;
  }
}

export function Details(props: Props) {
  const { operator, graph, matches, params, deselect } = props;
  const origin = originText(operator, graph.findings);
  const loss = operator.outputs.map((slot) => matches(operator, slot)?.loss).find(Boolean);
  const side = (title: string, slots: Slot[]) =>
    slots.length > 0 && (
      <section>
        <h3>{title}</h3>
        <ul class="stack tight">
          {slots.map((slot) => (slot.name || slot.key) && <TensorCard {...props} slot={slot} />)}
        </ul>
      </section>
    );
  return (
    <>
      <header>
        <div class="row spread">
          <h2>{operator.type}</h2>
          <button title="Escape" onClick={deselect}>
            Deselect
          </button>
        </div>
        <p class="muted">{operator.name}</p>
      </header>
      {origin && <p class="notice bad">{origin}</p>}
      {!props.difference?.leave_out.length &&
        props.difference?.first_divergence?.places.a.id === operator.id && (
          <p class="notice warn">The two runs first part here.</p>
        )}
      {operator.outputs.some((slot) => matches(operator, slot)?.unlike) && (
        <p class="notice bad">The two runs differ here in their NaNs or infinities.</p>
      )}
      {loss && <LossNotice {...{ loss, params }} />}
      {side("Outputs", operator.outputs)}
      {side("Inputs", operator.inputs)}
    </>
  );
}

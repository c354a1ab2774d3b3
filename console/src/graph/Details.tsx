import type { Difference, Operator, Operators, Slot } from "../api/dumps";
import { count, extreme, figure, list } from "../format";
import { link, type Params } from "../route";
import { Badge } from "../ui/parts";
import { type Matches, reasonOf } from "./matches";

interface Props {
  operator: Operator;
  graph: Operators;
  matches: Matches;
  difference?: Difference;
  params: Params;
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
  const minus = { b_dump: against, b_operator: partner?.id, b_tensor: slot.key };
  const seen = graph.capture?.first_nan ?? graph.capture?.first_inf;
  const at = seen?.id === operator.id && seen.tensor === slot.name ? seen.index : undefined;
  return (
    <li class="slot">
      <strong>{slot.name || slot.key}</strong>
      <span class="muted">
        {slot.dtype?.toLowerCase()} {slot.shape && list(slot.shape)} {slot.constant && "· constant"}
      </span>
      {slot.min != null && (
        <span class="muted">
          {extreme(slot.min, slot.dtype)} to {extreme(slot.max, slot.dtype)}, mean{" "}
          {figure(slot.mean)}
        </span>
      )}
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
        {slot.stored && partner && <a href={link("tensor", { ...here, ...minus })}>Difference</a>}
        {slot.stored === false && <span class="small muted">Only its statistics were kept</span>}
      </div>
    </li>
  );
}

export function Details(props: Props) {
  const { operator, graph, matches } = props;
  const nan = graph.capture?.first_nan;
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
        <h2>{operator.type}</h2>
        <p class="muted">{operator.name}</p>
      </header>
      {nan?.id === operator.id && (
        <p class="notice bad">
          {nan.inherited
            ? "The first NaN is here, but an input or a weight had one already."
            : "This operator made the first NaN."}
        </p>
      )}
      {props.difference?.first_divergence?.id === operator.id && (
        <p class="notice warn">The two runs first part here.</p>
      )}
      {operator.outputs.some((slot) => matches(operator, slot)?.unlike) && (
        <p class="notice bad">The two runs differ here in their NaNs or infinities.</p>
      )}
      {side("Outputs", operator.outputs)}
      {side("Inputs", operator.inputs)}
    </>
  );
}

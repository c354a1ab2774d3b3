import { type Difference, keyOf, type Operator, type Operators, type Slot } from "../api/dumps";
import { count, figure, list } from "../format";
import { link, type Params } from "../route";
import { Badge } from "../ui/parts";

interface Props {
  operator: Operator;
  graph: Operators;
  other?: Operators;
  difference?: Difference;
  params: Params;
}

/** Of several with that name, as in a loop, the one with the same id. */
function partnerIn(other: Operators | undefined, name: string | undefined, id: string) {
  const namesakes = other?.operators.filter((operator) => operator.name === name) ?? [];
  return namesakes.find((operator) => operator.id === id) ?? namesakes.at(0);
}

function TensorCard({ slot, operator, graph, other, difference, params }: Props & { slot: Slot }) {
  const { model, dump, against } = params;
  const here = { model, dump, operator: operator.id, tensor: slot.key };
  const pair = difference?.tensors.find((p) => p.id === operator.id && keyOf(p) === slot.key);
  const partner = partnerIn(other, pair?.other_node, operator.id);
  const minus = { b_dump: against, b_operator: partner?.id, b_tensor: slot.key };
  const seen = graph.capture?.first_nan ?? graph.capture?.first_inf;
  const at = seen?.id === operator.id && seen.tensor === slot.name ? seen.index : undefined;
  const infinities = (slot.pos_inf ?? 0) + (slot.neg_inf ?? 0);
  return (
    <li class="slot">
      <strong>{slot.name || slot.key}</strong>
      <span class="muted">
        {slot.dtype?.toLowerCase()} {slot.shape && list(slot.shape)} {slot.constant && "· constant"}
      </span>
      {slot.min != null && (
        <span class="muted">
          {figure(slot.min)} to {figure(slot.max)}, mean {figure(slot.mean)}
        </span>
      )}
      {pair && <span class={pair.reason ? "differs" : "muted"}>{pair.reason || "Both agree"}</span>}
      <div class="row">
        {!!slot.nan && <Badge tone="nan">{count(slot.nan)} NaN</Badge>}
        {infinities > 0 && <Badge tone="inf">{count(infinities)} Inf</Badge>}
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
  const { operator, graph } = props;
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
      {side("Outputs", operator.outputs)}
      {side("Inputs", operator.inputs)}
    </>
  );
}

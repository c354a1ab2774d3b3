import type { Difference, Failure, Findings as Found, Operators } from "../api/dumps";
import type { Resource } from "../api/resource";
import { figure, plural } from "../format";
import type { Params } from "../route";
import { Loading, Problem } from "../ui/states";
import { Losses } from "./Losses";
import { type Measure, MEASURES, type Shading } from "./shading";

function verdictOf({ equal, tensors, unmatched }: Difference): string {
  if (equal) return `The two runs agree, in all ${plural(tensors.length, "tensor")}.`;
  const differing = tensors.filter(({ status }) => status === "differs").length;
  const lone = unmatched.a.length + unmatched.b.length;
  return `Of ${plural(tensors.length, "tensor")} in both runs, ${differing} differ; ${lone} more have no partner.`;
}

const isClean = (found?: Found) => found && !found.first_nan && !found.first_inf;

function findingOf({ first_nan: nan, first_inf: inf }: Found): string {
  const firsts = [nan && `NaN is at ${nan.node}`, inf && `infinity is at ${inf.node}`];
  const found = firsts.filter(Boolean).map((first) => `the first ${first}`);
  return found.join(", and ") || "no operator made a NaN or an infinity";
}

/** A dump that is not Weir's may have only statistics, which can hide a NaN. */
const knownOf = (dump?: Operators) =>
  dump?.capture || dump?.operators.every(({ outputs }) => outputs.every(({ nan }) => nan !== null))
    ? dump.findings
    : undefined;

/** Where each of two captures stops being finite. */
function BothFindings({ ours, theirs }: Partial<Record<"ours" | "theirs", Found>>) {
  if (isClean(ours) && isClean(theirs)) {
    return <p class="notice good">No operator made a NaN or an infinity, in either capture.</p>;
  }
  const line = (which: string, found?: Found) =>
    found && (
      <p class={`notice ${isClean(found) ? "" : "bad"}`}>
        In {which} capture, {findingOf(found)}.
      </p>
    );
  return (
    <>
      {line("this", ours)}
      {line("the other", theirs)}
    </>
  );
}

const Failed = ({ which, failure }: { which: string; failure?: Failure | null }) =>
  failure && (
    <p class="notice bad">
      {which} run failed{failure.node && ` at ${failure.node}`}: {failure.message}
    </p>
  );

/** What the side of the graph says while no operator is selected. */
export function Findings(props: {
  graph: Operators;
  other?: Operators;
  captured: boolean;
  difference?: Resource<Difference>;
  params: Params;
  goTo: (id: string) => void;
}) {
  const { graph, other, captured, difference, params, goTo } = props;
  const problems = new Set([...(graph.problems ?? []), ...(difference?.value?.problems ?? [])]);
  return (
    <>
      <h2>{plural(graph.operators.length, "operator")}</h2>
      <Failed which="This" failure={graph.capture?.failure} />
      <Failed which="The other" failure={other?.capture?.failure} />
      {difference?.value && <Losses difference={difference.value} {...{ params, goTo }} />}
      <p class="muted">Choose an operator to see its tensors, or a scope to open it.</p>
      {!captured && (
        <p class="muted">
          With the probe on, the next batch is captured, and so is every batch that fails, or whose
          reply holds a NaN or an infinity. Choose a capture to colour the graph by it.
        </p>
      )}
      {difference && <BothFindings ours={knownOf(graph)} theirs={knownOf(other)} />}
      {!difference && isClean(knownOf(graph)) && (
        <p class="notice good">No operator made a NaN or an infinity.</p>
      )}
      {difference?.value && (
        <p class={`notice ${difference.value.equal ? "good" : "warn"}`}>
          {verdictOf(difference.value)}
        </p>
      )}
      {difference && !difference.value && !difference.error && <Loading what="Comparing" />}
      {[...problems].slice(0, 5).map((problem) => (
        <Problem error={new Error(problem)} />
      ))}
    </>
  );
}

export function ShadeLegend({
  shading: { low, high },
  measure,
}: {
  shading: Shading;
  measure: Measure;
}) {
  if (low === undefined) return null;
  return (
    <div class="legend">
      <span>{MEASURES[measure]}</span>
      <span>{figure(low, 2)}</span>
      <i class="ramp depth" />
      <span>{figure(high, 2)}</span>
    </div>
  );
}

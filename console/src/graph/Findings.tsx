import type { Capture, Difference, Operators } from "../api/dumps";
import type { Resource } from "../api/resource";
import { figure, plural } from "../format";
import { Loading, Problem } from "../ui/states";
import { type Measure, MEASURES, type Shading } from "./shading";

function verdictOf({ equal, tensors, unmatched }: Difference): string {
  if (equal) return `The two runs agree, in all ${plural(tensors.length, "tensor")}.`;
  const differing = tensors.filter(({ status }) => status === "differs").length;
  const lone = unmatched.a.length + unmatched.b.length;
  return `Of ${plural(tensors.length, "tensor")} in both runs, ${differing} differ; ${lone} more have no partner.`;
}

const isClean = (capture?: Capture | null) => capture && !capture.first_nan && !capture.first_inf;

function findingOf({ first_nan: nan, first_inf: inf }: Capture): string {
  const firsts = [nan && `NaN is at ${nan.node}`, inf && `infinity is at ${inf.node}`];
  const found = firsts.filter(Boolean).map((first) => `the first ${first}`);
  return found.join(", and ") || "no operator made a NaN or an infinity";
}

/** Where each of two captures stops being finite. A dump that is not Weir's doesn't say. */
function BothFindings({ ours, theirs }: Partial<Record<"ours" | "theirs", Capture | null>>) {
  if (isClean(ours) && isClean(theirs)) {
    return <p class="notice good">No operator made a NaN or an infinity, in either capture.</p>;
  }
  const line = (which: string, capture?: Capture | null) =>
    capture && (
      <p class={`notice ${isClean(capture) ? "" : "bad"}`}>
        In {which} capture, {findingOf(capture)}.
      </p>
    );
  return (
    <>
      {line("this", ours)}
      {line("the other", theirs)}
    </>
  );
}

/** What the side of the graph says while no operator is selected. */
export function Findings(props: {
  graph: Operators;
  other?: Operators;
  captured: boolean;
  difference?: Resource<Difference>;
}) {
  const { graph, other, captured, difference } = props;
  const problems = [...(graph.problems ?? []), ...(difference?.value?.problems ?? [])];
  return (
    <>
      <h2>{plural(graph.operators.length, "operator")}</h2>
      <p class="muted">Choose an operator to see its tensors, or a scope to open it.</p>
      {!captured && (
        <p class="muted">
          With the probe on, the next batch is captured, and so is every batch whose reply holds a
          NaN or an infinity. Choose a capture to colour the graph by it.
        </p>
      )}
      {difference && <BothFindings ours={graph.capture} theirs={other?.capture} />}
      {!difference && isClean(graph.capture) && (
        <p class="notice good">No operator made a NaN or an infinity.</p>
      )}
      {difference?.value && (
        <p class={`notice ${difference.value.equal ? "good" : "warn"}`}>
          {verdictOf(difference.value)}
        </p>
      )}
      {difference && !difference.value && !difference.error && <Loading what="Comparing" />}
      {[...new Set(problems)].slice(0, 5).map((problem) => (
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

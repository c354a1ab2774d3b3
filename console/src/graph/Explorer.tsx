import { useMemo } from "preact/hooks";

import type { Difference, Operators } from "../api/dumps";
import { useJson } from "../api/resource";
import { query, type View } from "../route";
import { Segments, Select } from "../ui/parts";
import { Empty, Problem } from "../ui/states";
import { Details } from "./Details";
import { Diagram } from "./Diagram";
import { Findings, ShadeLegend } from "./Findings";
import { matchesOf } from "./matches";
import { treeOf } from "./scopes";
import { Search } from "./Search";
import { type Measure, MEASURES, shadingOf } from "./shading";

/** The operators as they were written, or the kernels that ran, if a dump has both. */
function useOperators({ operators: all }: Operators, { params }: View) {
  const both = all.some(({ kernel }) => kernel) && all.some(({ kernel }) => !kernel);
  const kernels = all.find(({ id }) => id === params.node)?.kernel ?? params.view === "kernels";
  const operators = useMemo(
    () => all.filter(({ type, kernel }) => type !== "Constant" && (!both || kernel === kernels)),
    [all, kernels],
  );
  return { operators, view: both && (kernels ? "kernels" : "graph") };
}

export function Explorer({ graph, params, update }: View & { graph: Operators }) {
  const { dump, against } = params;
  const pair = dump && against && query({ a: dump, b: against });
  const compared = useJson<Difference>(pair && `weir/dumps/difference${pair}`);
  const other = useJson<Operators>(pair && `weir/dumps/operators${query({ dump: against })}`).value;
  const difference = compared.value;
  const { operators, view } = useOperators(graph, { params, update });
  const tree = useMemo(() => treeOf(operators, graph.pytorch), [operators]);
  const measures = (Object.keys(MEASURES) as Measure[]).filter((m) => pair || m !== "difference");
  const measure = measures.find((m) => m === params.shade) ?? (pair ? "difference" : "magnitude");
  const matches = useMemo(() => matchesOf(difference, other), [difference, other]);
  const shading = useMemo(() => shadingOf(operators, measure, matches), [tree, measure, matches]);
  if (operators.length === 0) return <Empty title="There are no operators to show" />;

  const operator = tree.leaves.get(params.node ?? "")?.operator;
  const goTo = (node?: string) => update({ node, open: undefined, camera: undefined });
  const jump = (what: string, id: string | undefined) =>
    id !== undefined && <button onClick={() => goTo(id)}>Go to the first {what}</button>;
  const firstNan = graph.capture?.first_nan ?? operators.find((o) => o.outputs.some((s) => s.nan));
  return (
    <div class={`workspace by-${measure}`}>
      <div class="toolbar">
        <Search {...{ operators, goTo }} />
        {view && (
          <Segments
            label="View"
            value={view}
            options={[
              ["graph", "Graph"],
              ["kernels", "Kernels"],
            ]}
            onChange={(view) => (update({ view }), goTo(undefined))}
          />
        )}
        {dump && (
          <Select
            label="Colour by"
            value={measure}
            options={measures.map((each) => [each, MEASURES[each]])}
            onChange={(shade) => update({ shade })}
          />
        )}
        <div class="grow" />
        {jump("NaN", firstNan?.id)}
        {jump("infinity", graph.capture?.first_inf?.id)}
        {jump("divergence", difference?.first_divergence?.id)}
      </div>
      <div class="pane">
        <Diagram {...{ tree, shading, params, update }} />
        <footer class="row spread">
          <span class="muted">Drag to move, and scroll to zoom</span>
          <ShadeLegend {...{ shading, measure }} />
        </footer>
      </div>
      <aside class="details stack" aria-label="Details">
        {compared.error && <Problem error={compared.error} />}
        {operator ? (
          <Details {...{ operator, graph, matches, difference, params }} />
        ) : (
          <Findings
            {...{ graph, other }}
            captured={!!dump}
            difference={pair ? compared : undefined}
          />
        )}
      </aside>
    </div>
  );
}

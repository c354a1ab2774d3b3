import { useMemo } from "preact/hooks";

import type { Difference, Operators } from "../api/dumps";
import { useJson } from "../api/resource";
import { query, type View } from "../route";
import { Segments, Select } from "../ui/parts";
import { Search } from "../ui/Search";
import { Empty, Problem } from "../ui/states";
import { DepthChart } from "./DepthChart";
import { Details } from "./Details";
import { Diagram } from "./Diagram";
import { Findings, ShadeLegend } from "./Findings";
import { matchesOf } from "./matches";
import { treeOf } from "./scopes";
import { compares, type Measure, MEASURES, shadingOf } from "./shading";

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
  const measures = (Object.keys(MEASURES) as Measure[]).filter((m) => pair || !compares(m));
  const usual = difference?.leave_out.length ? "loss" : pair ? "difference" : "magnitude";
  const measure = measures.find((m) => m === params.shade) ?? usual;
  const matches = useMemo(() => matchesOf(difference, other), [difference, other]);
  const shading = useMemo(() => shadingOf(operators, measure, matches), [tree, measure, matches]);
  if (operators.length === 0 && !graph.capture?.failure) {
    return <Empty title="There are no operators to show" />;
  }

  const operator = tree.leaves.get(params.node ?? "")?.operator;
  const goTo = (node?: string) => update({ node, open: undefined, camera: undefined });
  const deselect = () => update({ node: undefined });
  const jump = (what: string, id: string | undefined) =>
    id !== undefined && <button onClick={() => goTo(id)}>Go to the {what}</button>;
  const { first_nan, first_inf, reply_nan } = graph.findings ?? {};
  const losses = difference?.losses.length ? difference : undefined;
  return (
    <div
      class={`workspace ${compares(measure) ? "by-difference" : ""}`}
      onKeyDown={(event) => event.key === "Escape" && !event.defaultPrevented && deselect()}
    >
      <div class="toolbar">
        <Search
          label="Find an operator"
          items={operators}
          describe={({ type, name, outputs }) => ({
            kind: type,
            name,
            also: outputs.map((slot) => slot.name),
          })}
          onChoose={({ id }) => goTo(id)}
        />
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
        {reply_nan?.id !== first_nan?.id && jump("reply's NaN", reply_nan?.id)}
        {jump("first NaN", first_nan?.id)}
        {jump("first infinity", first_inf?.id)}
        {usual !== "loss" && jump("first divergence", difference?.first_divergence?.places.a.id)}
        {jump("largest loss", losses?.losses[0].places.a.id)}
      </div>
      <div class="pane">
        {losses && <DepthChart difference={losses} selected={params.node} goTo={goTo} />}
        {operators.length > 0 && <Diagram {...{ tree, shading, params, update }} />}
        <footer class="row spread">
          <span class="muted">Drag to move, and scroll to zoom</span>
          <ShadeLegend {...{ shading, measure }} />
        </footer>
      </div>
      <aside class="details stack" aria-label="Details">
        {compared.error && <Problem error={compared.error} />}
        {operator &&
          graph.request &&
          graph.problems?.slice(0, 2).map((text) => <Problem error={new Error(text)} />)}
        {operator ? (
          <Details {...{ operator, graph, matches, difference, params, deselect }} />
        ) : (
          <Findings
            {...{ graph, other, params, goTo }}
            captured={!!dump}
            difference={pair ? compared : undefined}
          />
        )}
      </aside>
    </div>
  );
}

import { useJson } from "../api/resource";
import { duration, figure, moment, NONE } from "../format";
import { link, type View } from "../route";
import { Badge, Card, Facts, Heading, Table } from "../ui/parts";
import { axisTitle, Plot, type Series } from "../ui/Plot";
import { Await, Empty, Problem } from "../ui/states";

/** A result.json, as docs/reference/bench.md describes it. */
interface Run extends Record<"settings" | "machine" | "versions", Record<string, string>> {
  folder: string;
  kind: string;
  name: string;
  started: string;
  seconds: number;
  outcome: string;
  notes: string[];
  figures: { name: string; unit: string; value: number; noise: number | null }[];
  series: Series[];
}

interface Results {
  folder: string;
  runs: Run[];
  problems: string[];
}

const Row = ({ run, current }: { run: Run; current: boolean }) => (
  <tr aria-current={current}>
    <th scope="row">
      <a href={link("benchmarks", { run: run.folder })}>{run.name}</a>
    </th>
    <td>{run.kind}</td>
    <td>
      <Badge tone={run.outcome === "passed" ? "good" : "bad"}>{run.outcome}</Badge>
    </td>
    <td>{moment(new Date(run.started))}</td>
    <td class="number">{duration(run.seconds)}</td>
  </tr>
);

function Details({ run }: { run: Run }) {
  const plots = Map.groupBy(run.series, ({ x, y }) => JSON.stringify([x, y]));
  return (
    <>
      {run.notes.map((note) => (
        <p class="notice warn sentence">{note}</p>
      ))}
      <div class="columns">
        <Card title={run.name}>
          <Table columns={["Figure", "#Value", "Unit", "#Noise"]}>
            {run.figures.map(({ name, unit, value, noise }) => (
              <tr>
                <th scope="row">{name}</th>
                <td class="number">{figure(value)}</td>
                <td class="muted">{unit}</td>
                <td class="number muted">{noise === null ? NONE : `± ${figure(noise, 2)}`}</td>
              </tr>
            ))}
          </Table>
        </Card>
        {[...plots.values()].map((lines) => (
          <Card title={<span class="sentence">{axisTitle(lines[0].y)}</span>}>
            <Plot lines={lines} />
          </Card>
        ))}
        <Card title="Settings">
          <Facts of={run.settings} />
        </Card>
        <Card title="Machine and versions">
          <Facts of={{ ...run.machine, ...run.versions }} />
        </Card>
      </div>
    </>
  );
}

export function BenchmarksPage({ params }: View) {
  const results = useJson<Results>("weir/results", 10_000);
  const draw = ({ folder, runs, problems }: Results) => {
    const chosen = runs.find((run) => run.folder === params.run) ?? runs.at(0);
    return (
      <>
        {problems.slice(0, 5).map((problem) => (
          <Problem error={new Error(problem)} />
        ))}
        {chosen ? (
          <>
            <div class="short">
              <Table columns={["Run", "Kind", "Outcome", "Started", "#Took"]}>
                {runs.map((run) => (
                  <Row key={run.folder} run={run} current={run === chosen} />
                ))}
              </Table>
            </div>
            <Details run={chosen} />
          </>
        ) : (
          <Empty icon="benchmarks" title="There are no results">
            <p>
              What <code>weir bench</code> leaves in <code>{folder}</code> shows here.
            </p>
          </Empty>
        )}
      </>
    );
  };
  return (
    <div class="page">
      <Heading title="Benchmarks" />
      <Await for={results}>{draw}</Await>
    </div>
  );
}

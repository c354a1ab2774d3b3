import { useJson } from "../api/resource";
import { duration, figure, moment, NONE } from "../format";
import { link, type View } from "../route";
import { Badge, Card, Facts, Heading, Select, Table } from "../ui/parts";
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

/** Runs often share a name, and never a folder. */
const titleOf = ({ folder }: Run) => folder.split("/").at(-1)!;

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

const change = (now: number, before?: number) =>
  before
    ? `${now >= before ? "+" : ""}${figure((100 * (now - before)) / Math.abs(before), 3)}%`
    : NONE;

function Figures({ run, other }: { run: Run; other?: Run }) {
  const before = new Map(other?.figures.map(({ name, unit, value }) => [`${name} ${unit}`, value]));
  return (
    <Table
      columns={["Figure", "#Value", "Unit", "#Noise", ...(other ? ["#Other run", "#Change"] : [])]}
    >
      {run.figures.map(({ name, unit, value, noise }) => (
        <tr>
          <th scope="row">{name}</th>
          <td class="number">{figure(value)}</td>
          <td class="muted">{unit}</td>
          <td class="number muted">{noise === null ? NONE : `± ${figure(noise, 2)}`}</td>
          {other && <td class="number">{figure(before.get(`${name} ${unit}`))}</td>}
          {other && <td class="number">{change(value, before.get(`${name} ${unit}`))}</td>}
        </tr>
      ))}
    </Table>
  );
}

function Changes({ run, other }: Record<"run" | "other", Run>) {
  const changed = (["settings", "machine", "versions"] as const).flatMap((part) =>
    Object.keys({ ...run[part], ...other[part] })
      .filter((name) => run[part][name] !== other[part][name])
      .map((name) => [name, run[part][name] ?? NONE, other[part][name] ?? NONE]),
  );
  if (changed.length === 0) return <p class="muted">The settings and the machine are the same.</p>;
  return (
    <Table columns={["", "This run", "Other run"]}>
      {changed.map(([name, now, before]) => (
        <tr>
          <th scope="row">{name}</th>
          <td>{now}</td>
          <td>{before}</td>
        </tr>
      ))}
    </Table>
  );
}

function Details({ run, other }: { run: Run; other?: Run }) {
  const linesOf = (each: Run) =>
    each.series.map((line) => (other ? { ...line, name: `${line.name}, ${titleOf(each)}` } : line));
  const lines = [...linesOf(run), ...(other ? linesOf(other) : [])];
  const plots = Map.groupBy(lines, ({ x, y }) => JSON.stringify([x, y]));
  return (
    <>
      {run.notes.map((note) => (
        <p class="notice warn sentence">{note}</p>
      ))}
      <div class="columns tall">
        <Card title={run.name}>
          <Figures {...{ run, other }} />
        </Card>
        {other && (
          <Card title="What changed">
            <Changes {...{ run, other }} />
          </Card>
        )}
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

function Runs({ runs, params, update }: View & { runs: Run[] }) {
  const chosen = runs.find(({ folder }) => folder === (params.run ?? folder));
  const other = runs.find(({ folder }) => folder === params.against);
  const missing = (!chosen && params.run) || (!other && params.against);
  const others = runs.filter((run) => run !== chosen);
  return (
    <>
      <div class="short">
        <Table columns={["Run", "Kind", "Outcome", "Started", "#Took"]}>
          {runs.map((run) => (
            <Row key={run.folder} run={run} current={run === chosen} />
          ))}
        </Table>
      </div>
      {missing && <Empty icon="benchmarks" title={`There is no run ${missing}`} />}
      {chosen && others.length > 0 && (
        <Select
          label="Compare with"
          value={other?.folder ?? ""}
          options={[["", "Nothing"], ...others.map((run) => [run.folder, titleOf(run)] as const)]}
          onChange={(folder) => update({ run: chosen.folder, against: folder || undefined })}
        />
      )}
      {chosen && <Details run={chosen} other={other} />}
    </>
  );
}

export function BenchmarksPage({ params, update }: View) {
  const results = useJson<Results>("weir/results", 10_000);
  const draw = ({ folder, runs, problems }: Results) => (
    <>
      {problems.slice(0, 5).map((problem) => (
        <Problem error={new Error(problem)} />
      ))}
      {runs.length > 0 ? (
        <Runs {...{ runs, params, update }} />
      ) : (
        <Empty icon="benchmarks" title="There are no results">
          <p>
            What <code>weir bench</code> leaves in <code>{folder}</code> shows here.
          </p>
        </Empty>
      )}
    </>
  );
  return (
    <div class="page">
      <Heading title="Benchmarks" />
      <Await for={results}>{draw}</Await>
    </div>
  );
}

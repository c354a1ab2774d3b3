import { useEffect, useState } from "preact/hooks";

import {
  type Capture,
  type DumpEntry,
  type DumpList,
  linkTo,
  type Operators,
  originOf,
  titleOf,
} from "../api/dumps";
import { json } from "../api/client";
import { useJson, useResource } from "../api/resource";
import { count, moment, NONE } from "../format";
import { link, query } from "../route";
import { Badge, Heading, Table } from "../ui/parts";
import { Await, Empty, Loading } from "../ui/states";

const CAUSES = new Map([
  ["chosen", "Settings"],
  ["asked", "A request"],
  ["watched", "Its reply"],
]);

function Finding({ capture }: { capture: Capture | null }) {
  const seen = originOf(capture);
  if (capture?.failure) {
    return (
      <>
        <Badge tone="bad">Failed</Badge> {capture.failure.node}
      </>
    );
  }
  if (!capture || !seen) return <span class="muted">{capture ? "All finite" : NONE}</span>;
  return (
    <>
      {seen === capture.reply_nan || seen === capture.first_nan ? (
        <Badge tone="nan">NaN</Badge>
      ) : (
        <Badge tone="inf">Inf</Badge>
      )}{" "}
      {seen.node}
    </>
  );
}

interface RowProps {
  dump: DumpEntry;
  title: string;
  ticked: boolean;
  tick: () => void;
}

function Row({ dump, title, ticked, tick }: RowProps) {
  const { capture } = dump;
  return (
    <tr>
      <th scope="row">
        <input type="checkbox" aria-label={`Compare ${title}`} checked={ticked} onChange={tick} />
        <a href={linkTo(dump)} title={dump.path}>
          {title}
        </a>
      </th>
      <td>{moment(new Date(1000 * dump.written))}</td>
      <td>{CAUSES.get(capture?.cause ?? "") ?? NONE}</td>
      <td>
        <Finding capture={capture} />
      </td>
      <td class="number">{capture?.operators == null ? NONE : count(capture.operators)}</td>
    </tr>
  );
}

export function CapturesPage() {
  const listing = useJson<DumpList>("weir/dumps", 3000);
  const [ticked, setTicked] = useState<string[]>([]);
  const tick = (name: string) =>
    setTicked(
      ticked.includes(name) ? ticked.filter((n) => n !== name) : [...ticked, name].slice(-2),
    );
  const compare = () => (location.hash = link("graph", { dump: ticked[0], against: ticked[1] }));
  const draw = ({ dumps, total }: DumpList) =>
    total === 0 ? (
      <Empty icon="captures" title="Nothing has been captured">
        <p>
          Turn the probe on from a <a href={link("models")}>model's</a> graph, or send a request and
          choose “Look inside”.
        </p>
      </Empty>
    ) : (
      <>
        <Table columns={["Capture", "Written", "Asked for by", "First found in", "#Operators"]}>
          {dumps.map((dump) => (
            <Row
              key={dump.name}
              dump={dump}
              title={titleOf(dump, dumps)}
              ticked={ticked.includes(dump.name)}
              tick={() => tick(dump.name)}
            />
          ))}
        </Table>
        <div class="row">
          <button disabled={ticked.length < 2} onClick={compare}>
            Compare the two ticked
          </button>
          {total > dumps.length && (
            <span class="muted">These are the latest of {count(total)}.</span>
          )}
        </div>
      </>
    );
  return (
    <div class="page">
      <Heading title="Captures" />
      <Await for={listing}>{draw}</Await>
    </div>
  );
}

/** The dump that `weir view` was given, where it first differs from the other. */
async function firstView(): Promise<string> {
  const { a, b } = await json<{ a: string; b: string | null }>("weir/dumps/start");
  if (!b && (await json<DumpList>("weir/dumps")).total > 1) return link("captures");
  const open = (dump: string) => json<Operators>(`weir/dumps/operators${query({ dump })}`);
  const opened = await Promise.all((b ? [a, b] : [a]).map(open));
  if (opened.every(({ operators }) => operators.length === 1 && operators[0].type === "Tensor")) {
    const minus = b && { b_dump: b, b_operator: "0", b_tensor: "output0" };
    return link("tensor", { dump: a, operator: "0", tensor: "output0", ...minus });
  }
  const node = opened[0].capture ? originOf(opened[0].findings)?.id : undefined;
  return link("graph", b ? { dump: a, against: b } : { dump: a, node });
}

export function FirstDumpPage() {
  const target = useResource(firstView, []);
  useEffect(() => void (target.value && location.replace(target.value)), [target.value]);
  return <Await for={target}>{() => <Loading />}</Await>;
}

import { useState } from "preact/hooks";

import { json } from "../api/client";
import { POLL_MS, ratios, useIntervals } from "../api/rates";
import { useJson, useResource } from "../api/resource";
import { bytes, compact, count, moment, NONE, percent } from "../format";
import { TensorBox } from "../request/Output";
import { link, type View } from "../route";
import { makeTensor } from "../tensor/tensor";
import { Meter } from "../ui/Meter";
import { Card, Heading, Table } from "../ui/parts";
import { Await, Empty } from "../ui/states";

type Counter = "pulls" | "pulled_keys" | "misses" | "pushes" | "pushed_keys";

interface Described extends Record<Counter | "dim" | "rows" | "resident_bytes", number> {
  name: string;
  kind: string;
  rule: string;
}

const COUNTERS: Counter[] = ["pulls", "pulled_keys", "misses", "pushes", "pushed_keys"];

function Row({ table, current }: { table: Described; current: boolean }) {
  const intervals = useIntervals(table, COUNTERS);
  const rate = (counter: Counter) =>
    ratios(intervals, counter, "seconds").map(Number).map(compact).at(-1);
  return (
    <tr aria-current={current}>
      <th scope="row">
        <a href={link("tables", { table: table.name })}>{table.name}</a>
      </th>
      <td>{table.kind}</td>
      <td>{table.rule}</td>
      <td class="number">{count(table.rows)}</td>
      <td class="number">{count(table.dim)}</td>
      <td class="number">{bytes(table.resident_bytes)}</td>
      <td class="number">{rate("pulls") ?? NONE}</td>
      <td class="number">{rate("pushes") ?? NONE}</td>
    </tr>
  );
}

function Rates({ table }: { table: Described }) {
  const all = useIntervals(table, COUNTERS);
  return (
    <div class="meters">
      <Meter
        label="Keys pulled a second"
        history={ratios(all, "pulled_keys", "seconds")}
        format={compact}
      />
      <Meter
        label="Keys pushed a second"
        history={ratios(all, "pushed_keys", "seconds")}
        format={compact}
      />
      <Meter
        label="Keys not found"
        history={ratios(all, "misses", "pulled_keys")}
        format={percent}
      />
    </div>
  );
}

/** Null if there is no such row. A key travels as text, which keeps all of its 64 bits. */
async function pull(table: string, key: string | undefined) {
  const path = `weir/tables/${encodeURIComponent(table)}/pull`;
  const body = JSON.stringify(key === undefined ? {} : { keys: [key] });
  const { values, found } = await json<{ values: unknown[]; found?: boolean[] }>(path, body);
  const row = Float32Array.from(values.flat(), Number);
  return found?.[0] === false ? null : makeTensor("float32", [row.length], row.buffer);
}

const MAX_WIDTH = 1 << 20;

function Lookup({ table: { name, kind }, params, update }: View & { table: Described }) {
  const dense = kind === "dense";
  const key = dense ? undefined : params.key;
  const [asked, ask] = useState(() => new Date());
  const row = useResource(dense || key ? () => pull(name, key) : undefined, [name, key, asked]);
  const submit = (event: Event & { currentTarget: HTMLFormElement }) => {
    event.preventDefault();
    const typed = new FormData(event.currentTarget).get("key") as string | null;
    update({ table: name, key: typed?.trim() });
    ask(new Date());
  };
  const form = (
    <form class="row" onSubmit={submit}>
      {!dense && (
        <input
          name="key"
          aria-label="Row key"
          placeholder="Key"
          inputMode="numeric"
          required
          defaultValue={key}
        />
      )}
      <button class="primary">{dense ? "Look again" : "Look up"}</button>
    </form>
  );
  return (
    <Card
      title={dense ? `The values of ${name}` : `${key ? `Row ${key}` : "A row"} of ${name}`}
      aside={form}
    >
      {row.value && <p class="small muted">As it was at {moment(asked)}</p>}
      {dense || key ? (
        <Await for={row}>
          {(tensor) =>
            tensor ? (
              <TensorBox name={name} tensor={tensor} />
            ) : (
              <Empty title={`No row has the key ${key}`} />
            )
          }
        </Await>
      ) : (
        <p class="muted">Looking a key up does not create its row.</p>
      )}
    </Card>
  );
}

const COLUMNS = [
  "Table",
  "Kind",
  "Rule",
  "#Rows",
  "#Width",
  "#In memory",
  "#Pulls a second",
  "#Pushes a second",
];

export function TablesPage({ params, update }: View) {
  const listing = useJson<{ tables: Described[] }>("weir/tables", POLL_MS);
  const draw = ({ tables }: { tables: Described[] }) => {
    const chosen = tables.find(({ name }) => name === (params.table ?? name));
    if (tables.length === 0 && !params.table) {
      return (
        <Empty icon="tables" title="There are no tables">
          <p>
            A table holds embeddings that trainers update and models look up. Make one with{" "}
            <code>PUT /weir/tables/NAME</code>.
          </p>
        </Empty>
      );
    }
    return (
      <>
        <Table columns={COLUMNS}>
          {tables.map((table) => (
            <Row key={table.name} table={table} current={table === chosen} />
          ))}
        </Table>
        {chosen ? (
          <Rates key={chosen.name} table={chosen} />
        ) : (
          <Empty icon="tables" title={`There is no table ${params.table}`} />
        )}
        {chosen && chosen.dim <= MAX_WIDTH && (
          <Lookup key={`${chosen.name} ${params.key}`} table={chosen} {...{ params, update }} />
        )}
      </>
    );
  };
  return (
    <div class="page">
      <Heading title="Tables" />
      <Await for={listing}>{draw}</Await>
    </div>
  );
}

import type { ComponentChildren } from "preact";

interface Titled {
  title: ComponentChildren;
  aside?: ComponentChildren;
  children?: ComponentChildren;
}

export const Heading = ({ title, aside, children }: Titled) => (
  <header class="heading">
    <div class="row">
      <h1>{title}</h1>
      {aside}
    </div>
    {children}
  </header>
);

export const Card = ({ title, aside, children }: Titled) => (
  <section class="card">
    <header class="row spread">
      <h2>{title}</h2>
      {aside}
    </header>
    {children}
  </section>
);

export type Tone = "plain" | "good" | "warn" | "bad" | "nan" | "inf";

export const Badge = ({ tone, children }: { tone?: Tone; children: ComponentChildren }) => (
  <span class={`badge ${tone ?? "plain"}`}>{children}</span>
);

export const Facts = ({ of }: { of: Record<string, ComponentChildren> }) => (
  <dl class="facts">
    {Object.entries(of).map(([name, value]) => (
      <div key={name}>
        <dt>{name}</dt>
        <dd>{value}</dd>
      </div>
    ))}
  </dl>
);

/** A column whose name starts with # holds numbers. */
export const Table = (props: { columns: string[]; children: ComponentChildren }) => (
  <div class="table">
    <table>
      <thead>
        <tr>
          {props.columns.map((name) => (
            <th class={name.startsWith("#") ? "number" : ""}>{name.replace(/^#/, "")}</th>
          ))}
        </tr>
      </thead>
      <tbody>{props.children}</tbody>
    </table>
  </div>
);

interface Options<T> {
  label: string;
  value: T;
  options: (readonly [T, string])[];
  onChange: (value: T) => void;
}

export function Select<T extends string>({ label, value, options, onChange }: Options<T>) {
  return (
    <label class="field">
      <span>{label}</span>
      <select
        aria-label={label}
        value={value}
        onChange={(event) => onChange(event.currentTarget.value as T)}
      >
        {options.map(([option, text]) => (
          <option key={option} value={option}>
            {text}
          </option>
        ))}
      </select>
    </label>
  );
}

export function Segments<T extends string>({ label, value, options, onChange }: Options<T>) {
  return (
    <div class="segments" role="group" aria-label={label}>
      {options.map(([option, text]) => (
        <button type="button" aria-pressed={option === value} onClick={() => onChange(option)}>
          {text}
        </button>
      ))}
    </div>
  );
}

import type { ComponentChildren } from "preact";

import { ApiError } from "../api/client";
import type { Resource } from "../api/resource";
import { Icon, type IconName } from "./Icon";
import { askForKey } from "./KeyDialog";

export const Loading = ({ what = "Loading" }: { what?: string }) => (
  <div class="state" role="status">
    <span class="spinner" />
    <p>{what}…</p>
  </div>
);

export const Empty = (props: { icon?: IconName; title: string; children?: ComponentChildren }) => (
  <div class="state">
    {props.icon && <Icon name={props.icon} />}
    <h3>{props.title}</h3>
    {props.children}
  </div>
);

export function Problem({ error }: { error: Error }) {
  const locked = error instanceof ApiError && [401, 403].includes(error.status);
  return (
    <div class={`notice ${locked ? "" : "bad"}`} role="alert">
      <Icon name={locked ? "key" : "warning"} />
      {/* As it came: it may start with the name of a field. */}
      <p>{error.message}</p>
      {locked && <button onClick={askForKey}>Enter a key</button>}
    </div>
  );
}

/** What `children` makes of a resource, once there is one. */
export function Await<T>(props: { for: Resource<T>; children: (value: T) => ComponentChildren }) {
  const { value, error } = props.for;
  if (value !== undefined) return <>{props.children(value)}</>;
  return error ? <Problem error={error} /> : <Loading />;
}

import type { ComponentChildren } from "preact";

import { link } from "../route";
import { Badge, Heading } from "../ui/parts";

const TABS = { model: "Overview", request: "Send a request", graph: "Graph" };

interface Props {
  model: string;
  current: keyof typeof TABS;
  aside?: ComponentChildren;
}

export function ModelHeading({ model, current, aside }: Props) {
  const [name, version] = model.split("/");
  const beside = (
    <>
      {version && <Badge>version {version}</Badge>}
      <div class="grow" />
      {aside}
    </>
  );
  return (
    <Heading title={name} aside={beside}>
      <nav class="tabs" aria-label="This model">
        {Object.entries(TABS).map(([page, title]) => (
          <a href={link(page, { model })} aria-current={page === current ? "page" : undefined}>
            {title}
          </a>
        ))}
      </nav>
    </Heading>
  );
}

import type { ComponentChildren } from "preact";

import { link } from "../route";
import { Badge, Heading } from "../ui/parts";
import { useSteps } from "./steps";

const TABS = { model: "Overview", request: "Send a request", graph: "Graph" };

interface Props {
  model: string;
  current: keyof typeof TABS;
  aside?: ComponentChildren;
}

export function ModelHeading({ model, current, aside }: Props) {
  const [name, version] = model.split("/");
  const steps = useSteps(model);
  const tabs = Object.entries(TABS).filter(([page]) => page !== "graph" || steps.length === 0);
  const beside = (
    <>
      {version && <Badge>version {version}</Badge>}
      <div class="grow" />
      {aside}
    </>
  );
  return (
    <Heading title={name} aside={beside}>
      {steps.length > 0 && (
        <nav class="row" aria-label="Steps">
          <span class="muted">An ensemble of</span>
          {steps.map((step) => (
            <a href={link("model", { model: step })}>{step}</a>
          ))}
        </nav>
      )}
      <nav class="tabs" aria-label="This model">
        {tabs.map(([page, title]) => (
          <a href={link(page, { model })} aria-current={page === current ? "page" : undefined}>
            {title}
          </a>
        ))}
      </nav>
    </Heading>
  );
}

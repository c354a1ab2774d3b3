import type { ComponentChildren, FunctionComponent } from "preact";
import { useEffect, useErrorBoundary } from "preact/hooks";

import { reachable } from "./api/client";
import { asError, useJson } from "./api/resource";
import { GraphPage } from "./graph/GraphPage";
import { ModelPage } from "./models/ModelPage";
import { ModelsPage } from "./models/ModelsPage";
import { BenchmarksPage } from "./pages/BenchmarksPage";
import { CapturesPage, FirstDumpPage } from "./pages/CapturesPage";
import { TablesPage } from "./pages/TablesPage";
import { RequestPage } from "./request/RequestPage";
import { route, update, type View } from "./route";
import { TensorPage } from "./tensor/TensorPage";
import { KeyDialog } from "./ui/KeyDialog";
import { type Section, Sidebar } from "./ui/Sidebar";
import { Await, Empty, Problem } from "./ui/states";

const PAGES = new Map<string, [Section, FunctionComponent<View>]>([
  ["models", ["models", ModelsPage]],
  ["model", ["models", ModelPage]],
  ["request", ["models", RequestPage]],
  ["graph", ["captures", GraphPage]],
  ["captures", ["captures", CapturesPage]],
  ["first", ["captures", FirstDumpPage]],
  ["tensor", ["captures", TensorPage]],
  ["tables", ["tables", TablesPage]],
  ["benchmarks", ["benchmarks", BenchmarksPage]],
]);

const Missing = () => (
  <Empty icon="warning" title="There is no such page">
    <a href="#/">Go to the start</a>
  </Empty>
);

/** Keeps a page that throws from taking the rest along. */
function Boundary({ children }: { children: ComponentChildren }) {
  const [thrown, reset] = useErrorBoundary() as [unknown, () => void];
  useEffect(() => void (thrown && reset()), [route.use()]);
  return thrown ? <Problem error={asError(thrown)} /> : <>{children}</>;
}

export function App() {
  const { page, params } = route.use();
  const about = useJson<{ mode: "serve" | "view" }>("weir/console", 3000);
  const serving = about.value?.mode !== "view";
  const [section, Page] = PAGES.get(page || (serving ? "models" : "first")) ?? ["models", Missing];
  useEffect(() => {
    document.title = [params.model, page, "Weir"].filter(Boolean).join(" · ");
  }, [page, params.model]);
  return (
    <div class="shell">
      <Sidebar current={params.model ? "models" : section} serving={serving} />
      <main>
        {!reachable.use() && (
          <div class="lost" role="alert">
            The server does not answer. This page will carry on when it is back.
          </div>
        )}
        <Await for={about}>
          {() => (
            <Boundary key={`${page}/${params.model}`}>
              <Page params={params} update={update} />
            </Boundary>
          )}
        </Await>
      </main>
      <KeyDialog />
    </div>
  );
}

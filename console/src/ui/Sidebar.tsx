import { key } from "../api/client";
import logo from "../logo.svg";
import { link } from "../route";
import { Icon } from "./Icon";
import { askForKey } from "./KeyDialog";

const SECTIONS = {
  models: "Models",
  captures: "Captures",
  tables: "Tables",
  benchmarks: "Benchmarks",
};

export type Section = keyof typeof SECTIONS;

const root = document.documentElement;
root.dataset.theme = localStorage.getItem("weir-theme") ?? "";

function switchTheme(): void {
  const system = matchMedia("(prefers-color-scheme: dark)").matches ? "dark" : "light";
  const wanted = (root.dataset.theme || system) === "dark" ? "light" : "dark";
  root.dataset.theme = wanted === system ? "" : wanted;
  localStorage.setItem("weir-theme", root.dataset.theme);
}

export function Sidebar({ current, serving }: { current: Section; serving: boolean }) {
  const sections: Section[] = serving ? (Object.keys(SECTIONS) as Section[]) : ["captures"];
  const keyed = key.use() !== "";
  return (
    <nav class="sidebar" aria-label="Sections">
      <a class="brand" href="#/">
        <img src={logo} alt="" />
        Weir
      </a>
      {sections.map((section) => (
        <a href={link(section)} aria-current={section === current ? "page" : undefined}>
          <Icon name={section} />
          <span>{SECTIONS[section]}</span>
        </a>
      ))}
      <div class="grow" />
      {serving && (
        <button onClick={askForKey}>
          <Icon name="key" />
          <span>{keyed ? "Change key" : "Key"}</span>
        </button>
      )}
      <button onClick={switchTheme}>
        <Icon name="theme" />
        <span>Light or dark</span>
      </button>
      <a class="small" href="console/notices.txt">
        Licences
      </a>
    </nav>
  );
}

#include <format>

#include "weir/bench/results/plot.h"
#include "weir/bench/results/report.h"

namespace weir::results {
namespace {

constexpr std::string_view kPageHead = R"(<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
<title>Weir benchmark</title>
<style>
:root { color-scheme: light dark; --page: #fff; --ink: #1c2330; --faint: #5b6575; --rule: #dde1e8; }
.c0 { --c: #1f6fd0; } .c1 { --c: #d06a00; } .c2 { --c: #14875a; }
.c3 { --c: #b03a96; } .c4 { --c: #7a6c00; } .c5, .bad { --c: #c62f3e; }
@media (prefers-color-scheme: dark) {
  :root { --page: #12161d; --ink: #e4e8ef; --faint: #98a2b3; --rule: #2c3440; }
  .c0 { --c: #6cb0ff; } .c1 { --c: #ffab52; } .c2 { --c: #4fd19b; }
  .c3 { --c: #ee8ad8; } .c4 { --c: #d6c64a; } .c5, .bad { --c: #ff7f8a; }
}
body { margin: 2rem auto; padding: 0 1rem; max-width: 76rem; background: var(--page);
  color: var(--ink); font: 15px/1.5 system-ui, sans-serif; overflow-wrap: anywhere; }
.row { display: grid; gap: 1rem 2.5rem; align-items: start;
  grid-template-columns: repeat(auto-fill, minmax(min(28rem, 100%), 1fr)); }
h2 { margin: 0; font-size: 1.15rem; } p { margin: .3rem 0; color: var(--faint); }
.bad { color: var(--c); } section, figure { margin: 1rem 0; }
figcaption { font-weight: 600; } summary { cursor: pointer; margin-top: .4rem; }
table { width: 100%; border-collapse: collapse; font-variant-numeric: tabular-nums; }
th, td { padding: .2rem 1rem .2rem 0; border-bottom: 1px solid var(--rule); text-align: left; }
th { color: var(--faint); font-weight: 400; }
text { fill: var(--faint); font-size: 13px; text-anchor: middle; } .end { text-anchor: end; }
.grid { stroke: var(--rule); } circle { fill: var(--c); }
polyline { fill: none; stroke: var(--c); stroke-width: 2; }
figure ul { display: flex; flex-wrap: wrap; gap: 0 2rem; margin: 0; }
li::marker { color: var(--c); content: "\25CF  "; }
</style>
<h1>Weir benchmark</h1>
)";

std::string figure_table(const std::vector<Figure>& figures) {
  if (figures.empty()) return {};
  std::string html = "<table><tr><th>figure<th>value<th>noise<th>better";
  for (const Figure& figure : figures) {
    html += std::format("<tr><td>{}<td>{} {}<td>{}<td>{}", escaped(figure.name),
                        rounded(figure.value), escaped(figure.unit), noise_text(figure),
                        figure.better == Better::neither ? "-" : name_of(figure.better));
  }
  return html + "</table>";
}

std::string fact_table(std::string_view title, const Facts& facts) {
  std::string html = std::format("<details><summary>{}</summary><table>", title);
  for (const auto& [name, value] : facts) {
    html += std::format("<tr><th>{}<td>{}", escaped(name), escaped(value));
  }
  return html + "</table></details>";
}

std::string section_of(const Run& run, std::size_t number) {
  std::string html =
      std::format(R"(<section><h2>{}. {}</h2><p class="{}">{}, started {}, {} after {:.1f} s</p>)",
                  number, escaped(run.name), run.outcome == Outcome::passed ? "" : "bad",
                  name_of(run.kind), escaped(run.started), name_of(run.outcome), run.seconds);
  for (const std::string& note : run.notes) html += std::format("<p>{}</p>", escaped(note));
  return html + figure_table(run.figures) + fact_table("Settings", run.settings) +
         fact_table("Machine", run.machine) + fact_table("Versions", run.versions) + "</section>\n";
}

}  // namespace

std::string as_page(std::span<const Run> runs) {
  std::string html = std::format(R"({}<div class="row">)", kPageHead);
  for (const Plot& plot : plots_of(runs)) html += as_html(plot);
  html += R"(</div><div class="row">)";
  for (std::size_t i = 0; i < runs.size(); ++i) html += section_of(runs[i], i + 1);
  return html + "</div>\n</html>\n";
}

}  // namespace weir::results

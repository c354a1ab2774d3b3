#include "weir/cli/command.h"

#include <CLI/CLI.hpp>
#include <algorithm>
#include <memory>
#include <print>

#include "weir/base/text.h"
#include "weir/bench/results/report.h"
#include "weir/bench/results/run_file.h"

namespace weir::cli {
namespace {

struct CompareRunsFlags {
  std::string a;
  std::string b;
  double tolerance_percent = 5;
};

struct ReportRunsFlags {
  std::vector<std::string> paths;
  std::string out;
};

Result<Exit> compare_runs(const CompareRunsFlags& flags) {
  if (!(flags.tolerance_percent >= 0 && flags.tolerance_percent <= 100)) {
    return invalid("--tolerance must be from 0 to 100 percent, got {}", flags.tolerance_percent);
  }
  WEIR_LET(const results::Run a, results::load(flags.a));
  WEIR_LET(const results::Run b, results::load(flags.b));
  if (a.kind != b.kind) {
    return invalid("A is a {} run and B a {} run", name_of(a.kind), name_of(b.kind));
  }
  const auto directed = [](const auto& figure) {
    return figure.better != results::Better::neither;
  };
  if (std::ranges::none_of(a.figures, directed)) {
    return invalid("{} has no figure that can be better or worse", flags.a);
  }
  const results::Comparison comparison = results::compare(a, b, flags.tolerance_percent / 100);
  std::print("{}", results::as_table(comparison));
  return comparison.regressed ? Exit::finding : Exit::fine;
}

Result<Exit> report_runs(const ReportRunsFlags& flags) {
  // So that a slip of the shell can't put the page in place of a result.
  if (lower(flags.out).ends_with(".json")) return invalid("--out names a page, got {}", flags.out);
  std::vector<results::Run> runs;
  for (const std::string& path : flags.paths) {
    std::vector<std::filesystem::path> found = results::list(path);
    if (found.empty()) found.emplace_back(path);
    for (const auto& each : found) {
      WEIR_LET(runs.emplace_back(), results::load(each));
    }
  }
  WEIR_TRY(results::save_page(runs, flags.out));
  std::println("Wrote {}", printable(flags.out));
  return Exit::fine;
}

}  // namespace

Command add_bench_compare(CLI::App& bench) {
  const auto flags = std::make_shared<CompareRunsFlags>();
  CLI::App* command = bench.add_subcommand("compare", "Find whether a result has regressed");
  command->add_option("A", flags->a, "The reference: a run's folder, or its result.json")
      ->type_name("")
      ->required();
  command->add_option("B", flags->b, "What to hold against it")->type_name("")->required();
  command
      ->add_option("--tolerance", flags->tolerance_percent,
                   "A change this small never counts, however low the noise")
      ->type_name("PERCENT")
      ->capture_default_str();
  return {command, [flags] { return compare_runs(*flags); }};
}

Command add_bench_report(CLI::App& bench) {
  const auto flags = std::make_shared<ReportRunsFlags>();
  CLI::App* command = bench.add_subcommand("report", "Plot results on one HTML page");
  command->add_option("RESULT", flags->paths, "A run's folder or result.json, or a folder of runs")
      ->type_name("")
      ->required();
  command->add_option("--out", flags->out, "The page to write")->type_name("FILE")->required();
  return {command, [flags] { return report_runs(*flags); }};
}

}  // namespace weir::cli

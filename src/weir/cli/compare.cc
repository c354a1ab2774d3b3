#include <CLI/CLI.hpp>
#include <cmath>
#include <memory>
#include <print>

#include "weir/cli/command.h"
#include "weir/probe/compare/report.h"

namespace weir::cli {
namespace {

struct Flags {
  std::string a;
  std::string b;
  std::vector<std::int64_t> executions;
  compare::Options options;
  bool json = false;
  bool csv = false;
  bool all = false;
};

Result<Exit> run(Flags flags) {
  const auto& [relative, absolute] = flags.options.limits;
  for (const double limit : {relative.value_or(0), absolute}) {
    if (!std::isfinite(limit) || limit < 0) {
      return invalid("--rtol and --atol must be finite and not negative, got {}", limit);
    }
  }
  if (!flags.executions.empty()) {
    flags.options.executions = {flags.executions.front(), flags.executions.back()};
  }
  WEIR_LET(const auto comparison, compare::compare_paths(flags.a, flags.b, flags.options));
  if (flags.json) {
    std::print("{}", compare::as_json(comparison));
  } else {
    std::print("{}", flags.csv ? as_csv(comparison) : as_table(comparison, flags.all));
  }
  return comparison.equal ? Exit::fine : Exit::finding;
}

}  // namespace

Command add_compare(CLI::App& program) {
  const auto flags = std::make_shared<Flags>();
  CLI::App* command = program.add_subcommand("compare", "Find where two runs part");
  command->add_option("A", flags->a, "The reference: a dump, or a tensor file")
      ->type_name("")
      ->required();
  command->add_option("B", flags->b, "What to hold against it")->type_name("")->required();
  auto* json = command->add_flag("--json", flags->json, "Print JSON");
  command->add_flag("--csv", flags->csv, "Print CSV")->excludes(json);
  command->add_flag("--all", flags->all, "Put every tensor in the table");
  command
      ->add_option("--execution", flags->executions,
                   "Compare only execution N of each, or N of A with M of B")
      ->type_name("N[,M]")
      ->delimiter(',')
      ->expected(1, 2)
      ->allow_extra_args(false);
  command
      ->add_option("--rtol", flags->options.limits.relative,
                   "Relative tolerance; by default 1e-4 for float32, and to suit other types")
      ->type_name("NUMBER");
  command->add_option("--atol", flags->options.limits.absolute, "Absolute tolerance, on top of it")
      ->type_name("NUMBER")
      ->default_str("0");
  command->add_flag("--partial", flags->options.partial,
                    "Judge only what both have: let operators go unmatched");
  return {command, [flags] { return run(*flags); }};
}

}  // namespace weir::cli

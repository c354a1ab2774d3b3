#include <CLI/CLI.hpp>
#include <algorithm>
#include <cmath>
#include <memory>
#include <print>

#include "weir/base/private_folder.h"
#include "weir/base/text.h"
#include "weir/cli/command.h"
#include "weir/cli/offline_probe.h"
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

  // For two models.
  OfflineProbe probe;
  std::vector<std::string> precisions;
  std::vector<std::string> model_files;
};

Precision precision_named(const std::string& name) {
  return static_cast<Precision>(std::ranges::find(kPrecisionNames, name) - kPrecisionNames.begin());
}

Result<compare::Comparison> compare_models(const Flags& flags) {
  if (flags.b.empty() && flags.precisions.empty() && flags.model_files.size() < 2) {
    return invalid("give B, or make it from A with --precision or with two files for --model-file");
  }
  OfflineProbe a = flags.probe;
  std::optional<PrivateFolder> scratch;
  if (a.out.empty()) {
    WEIR_LET(const PrivateFolder made, PrivateFolder::make());
    a.out = scratch.emplace(made).path();
  }
  a.convert_floats = true;
  a.settings["save_weights"] = true;
  a.settings["min_free_mb"] = 0;
  OfflineProbe b = a;
  a.model = flags.a;
  b.model = flags.b.empty() ? flags.a : flags.b;
  a.out /= "a";
  b.out /= "b";
  if (flags.precisions.size() > 1) a.serving.precision = precision_named(flags.precisions.front());
  if (!flags.precisions.empty()) b.serving.precision = precision_named(flags.precisions.back());
  if (!flags.model_files.empty()) {
    a.locate.model_file = flags.model_files.front();
    b.locate.model_file = flags.model_files.back();
  }
  WEIR_LET_IN("A", Probed of_a, run_probe(a));
  // B gets A's tokens, so a quantized copy needs no tokenizer beside it.
  b.texts.clear();
  b.images.clear();
  b.tensors = std::move(of_a.tokens);
  WEIR_LET_IN("B", const Probed of_b, run_probe(b));
  compare::Options options = flags.options;
  if (of_b.captures.size() != of_a.captures.size()) {
    options.executions.fill(of_b.captures.back().execution);  // The one that failed.
  }
  return compare::compare_paths(of_a.captures.front().folder.parent_path(),
                                of_b.captures.front().folder.parent_path(), options);
}

Result<compare::Comparison> compare_any(const Flags& flags) {
  if (!flags.probe.inputs.empty() || !flags.probe.texts.empty() || !flags.probe.images.empty()) {
    return compare_models(flags);
  }
  const auto is_model = [](const std::string& path) {
    return path.starts_with("hf:") || lower(path).ends_with(".onnx");
  };
  if (is_model(flags.a) || is_model(flags.b) || !flags.precisions.empty() ||
      !flags.model_files.empty() || !flags.probe.out.empty()) {
    return invalid(
        "to compare two models, give them something to run on, with --input, --text or --image");
  }
  if (flags.b.empty()) return invalid("B is required");
  return compare::compare_paths(flags.a, flags.b, flags.options);
}

Result<Exit> run(Flags flags) {
  const compare::Limits& limits = flags.options.limits;
  for (const double limit : {limits.relative.value_or(0), limits.absolute}) {
    if (!std::isfinite(limit) || limit < 0) {
      return invalid("--rtol and --atol must be finite and not negative, got {}", limit);
    }
  }
  if (!flags.executions.empty()) {
    flags.options.executions = {flags.executions.front(), flags.executions.back()};
  }
  WEIR_LET(const auto comparison, compare_any(flags));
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
  CLI::App* command = program.add_subcommand(
      "compare", "Find where two runs part, and which layer loses the most accuracy");
  command->add_option("A", flags->a, "The reference: a model, a dump or a tensor file")
      ->type_name("")
      ->required();
  command->add_option("B", flags->b, "What to hold against it")->type_name("");
  const auto [input, text, image] = add_input_flags(*command, flags->probe);
  const auto add_pair = [&](const char* flag, std::vector<std::string>& values, const char* help) {
    return command->add_option(flag, values, help)
        ->delimiter(',')
        ->expected(1, 2)
        ->allow_extra_args(false);
  };
  const std::vector<std::string> precisions(kPrecisionNames.begin(), kPrecisionNames.end());
  add_pair("--precision", flags->precisions, "The encoder engine's arithmetic: fp32, half or int8")
      ->type_name("[A,]B")
      ->transform(CLI::IsMember(precisions, CLI::ignore_case).description(""));
  add_pair("--model-file", flags->model_files, "Which of a folder's or a hub model's files to take")
      ->type_name("A[,B]");
  command->add_option("--out", flags->probe.out, "Keep the two models' dumps, as DIR/a and DIR/b")
      ->type_name("DIR");
  command
      ->add_option("--request", flags->options.request,
                   "Compare only this request of a live capture")
      ->type_name("ID")
      ->excludes(input, text, image);
  auto* json = command->add_flag("--json", flags->json, "Print JSON");
  command->add_flag("--csv", flags->csv, "Print CSV")->excludes(json);
  command->add_flag("--all", flags->all, "Show every tensor and every loss");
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

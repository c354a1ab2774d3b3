#include <print>

#include "weir/base/text.h"
#include "weir/cli/model_flags.h"
#include "weir/service/report_json.h"
#include "weir/service/service.h"

namespace weir::cli {
namespace {

struct CheckOptions {
  std::string model;
  LocateOptions locate;
  bool json = false;
};

void print_tensor(std::string_view side, const Layout& layout, const ModelReport& model,
                  std::string_view changed) {
  std::string role(to_string(layout.kind));
  if (layout.kind == Kind::dense) role = std::format("batch axis {}", layout.batch_axis);
  if (layout.kind == Kind::offsets) role = std::format("spells lod as {}", to_string(layout.form));
  for (const std::size_t axis : model.padded_axes(layout)) {
    role += std::format(", axis {} {}", axis, changed);
  }
  std::println("  {:6} {} {} {}: {}", side, printable(layout.spec.name),
               to_string(layout.spec.dtype), to_string(layout.spec.shape()), role);
}

void print_text(const ModelReport& model) {
  const Verdict& verdict = model.findings.verdict;
  std::println("{}: {}\n  {}", printable(model.facts.id.name), to_string(verdict.mode),
               printable(verdict.reason));
  for (const Layout& input : model.facts.contract.inputs) {
    print_tensor("input", input, model, "padded");
  }
  for (const Layout& output : model.facts.contract.outputs) {
    print_tensor("output", output, model, "trimmed");
  }
}

Result<Exit> check(const CheckOptions& options) {
  Service service({}, home());
  WEIR_LET(const auto sources, service.announce({&options.model, 1}, options.locate));
  Exit exit = Exit::fine;
  std::vector<std::string> documents;
  for (const Source& source : sources) {
    const auto model = service.load(source);
    if (!model && sources.size() == 1) return std::unexpected(model.error());
    if (!model) {
      std::println(stderr, "weir: {}", printable(model.error().message));
      exit = Exit::unusable;
    } else if (options.json) {
      documents.push_back(check_json(*model));
    } else {
      print_text(*model);
    }
  }
  const std::string json = comma_list(documents, std::identity());
  if (options.json) std::println("{}", sources.size() == 1 ? json : "[" + json + "]");
  return exit;
}

}  // namespace

Command add_check(CLI::App& program) {
  const auto options = std::make_shared<CheckOptions>();
  CLI::App& command = *program.add_subcommand("check", "Say how a model can be batched, and why");
  add_model_flags(command, options->model, options->locate);
  command.add_flag("--json", options->json, "Print JSON");
  return {&command, [options] { return check(*options); }};
}

}  // namespace weir::cli

#include <algorithm>
#include <print>

#include "weir/base/memory/budget.h"
#include "weir/base/text.h"
#include "weir/cli/check_precision.h"
#include "weir/cli/model_flags.h"
#include "weir/server/report_json.h"
#include "weir/server/service.h"
#include "weir/tasks/image/image_processor.h"
#include "weir/tasks/text/text_log.h"

namespace weir::cli {
namespace {

struct CheckOptions {
  std::string model;
  LocateOptions locate;
  Settings settings;
  PrecisionInputs measured;
  bool json = false;
};

void print_tensor(std::string_view side, const Layout& layout, const BatchingReport& model,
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

void print_port(std::string_view side, const Port& port) {
  std::println("  {:6} {} {} {}", side, printable(port.name), to_string(port.dtype),
               to_string(port.shape));
}

void print_text(const ModelReport& report) {
  std::println("{}: {}\n  {}", printable(report.view->name), report.mode(),
               printable(report.reason()));
  if (const auto& sequences = report.sequences) {
    std::println("  takes sequences{}{}", sequences->states.empty() ? "" : ": ",
                 printable(sequences->states));
  }
  if (report.script) {
    for (const Port& input : report.view->inputs) print_port("input", input);
    for (const Port& output : report.view->outputs) print_port("output", output);
  }
  if (!report.batching) return;
  const BatchingReport& model = *report.batching;
  const bool packs = model.facts.contract.packs_tokens;
  for (const Layout& input : model.facts.contract.inputs) {
    print_tensor("input", input, model, packs ? "packed" : "padded");
  }
  for (const Layout& output : model.facts.contract.outputs) {
    print_tensor("output", output, model, packs ? "packed" : "trimmed");
  }
  if (report.images || report.images.error().code != Code::not_found) {
    std::println("  {}", printable(describe_images(report.images)));
  }
  const auto& text = report.text;
  if (!text && text.error().code == Code::not_found) return;  // It has no tokenizer.
  std::println("  {}", printable(describe_text(text)));
  if (text && !(*text)->assumed().empty()) {
    std::println("    assumed: {}", printable(comma_list((*text)->assumed(), std::identity())));
  }
}

// Prints it, or gives its JSON.
Result<std::string> report_on(const ModelReport& model, const Service& service,
                              const CheckOptions& options) {
  WEIR_LET(const ServableHandle served, service.find({model.view->name}));
  WEIR_LET(const auto precision, check_precision(*served, options.measured));
  if (options.json) {
    Json document = Json::parse(check_json(model));
    if (precision) add_figures(*precision, document["precision"]);
    return dump(document, 2);
  }
  print_text(model);
  if (precision) print(*precision);
  return "";
}

// What keeps a model of Triton's from serving is what the check is asked for, not a fault of its
// own.
bool is_for_triton(const Source& source) { return source.config_file || source.backend.empty(); }

Result<Exit> check(const CheckOptions& options) {
  Service service(options.settings, home(),
                  {.isolation = true, .copy_files = false, .max_memory = memory::default_limit()});
  WEIR_LET(const auto sources, service.announce({&options.model, 1}, options.locate));
  const bool list_failures = std::ranges::any_of(sources, is_for_triton);
  Exit exit = Exit::fine;
  std::vector<std::string> documents;
  for (const Source& source : sources) {
    const auto model = service.load(source);
    if (!model) exit = Exit::unusable;
    if (!model && !list_failures) {
      if (sources.size() == 1) return std::unexpected(model.error());
      std::println(stderr, "weir: {}", printable(model.error().message));
    } else if (model) {
      WEIR_LET(documents.emplace_back(), report_on(*model, service, options));
    } else if (options.json) {
      documents.push_back(refusal_json(source.id.name, model.error()));
    } else {
      std::println("{}: can't be served\n  {}", printable(source.id.name),
                   printable(model.error().message));
    }
  }
  const std::string json = comma_list(documents, std::identity());
  if (options.json) std::println("{}", sources.size() == 1 ? json : "[" + json + "]");
  return exit;
}

}  // namespace

Command add_check(CLI::App& program) {
  const auto options = std::make_shared<CheckOptions>();
  CLI::App& command = *program.add_subcommand(
      "check", "Say whether models can be served, and how they can be batched");
  add_model_flags(command, options->model, options->locate);
  add_device_flags(command, options->settings);
  command
      .add_option("--texts", options->measured.texts,
                  "Measure a lower precision on these, one on each line")
      ->type_name("FILE");
  command.add_option("--images", options->measured.images, "Or on these images")
      ->type_name("FILE")
      ->excludes("--texts");
  command.add_flag("--json", options->json, "Print JSON");
  return {&command, [options] { return check(*options); }};
}

}  // namespace weir::cli

#include <CLI/CLI.hpp>
#include <print>
#include <tuple>

#include "weir/base/text.h"
#include "weir/cli/model_flags.h"
#include "weir/cli/offline_probe.h"

namespace weir::cli {
namespace {

struct ProbeOptions : OfflineProbe {
  bool json = false;
};

void print_text(const Capture& capture) {
  using Seen = std::optional<Sighting>;
  const auto show = [](std::string_view what, const Seen& first, const Seen& in_reply) {
    std::println("First {}: {}", what, first ? printable(describe(*first)) : "none");
    if (!first || !in_reply || first->id == in_reply->id) return;
    std::println("The {} in the outputs began at: {}", what, printable(describe(*in_reply)));
  };
  std::println("{} operators are in {}", capture.operators, printable(capture.folder.string()));
  show("NaN", capture.first_nan, capture.reply_nan);
  show("infinity", capture.first_inf, capture.reply_inf);
  if (const auto& failure = capture.failure) {
    std::println("The run failed{}: {}",
                 failure->node ? printable(" at " + quote(*failure->node)) : "",
                 printable(failure->message));
  }
  for (const TwinVerdict& twin : capture.twins) {
    const std::string_view how = twin.agrees ? "within tolerance of" : "NOT those of";
    std::println("The outputs of the probed {} are {} the untouched model{}", twin.view,
                 twin.difference ? how : "identical to those of",
                 twin.difference ? ": " + printable(*twin.difference) : "");
  }
}

Result<Exit> probe(const ProbeOptions& options) {
  WEIR_LET(const Probed probed, run_probe(options));
  // Of several texts, or the parts of a request that was split, the first to show the most.
  const Capture& found = *std::ranges::max_element(probed.captures, {}, [](const Capture& each) {
    return std::tuple(each.failure.has_value(), each.first_nan.has_value(),
                      each.first_inf.has_value());
  });
  options.json ? std::println("{}", to_json(found)) : print_text(found);
  return found.failure || found.first_nan || found.first_inf ? Exit::finding : Exit::fine;
}

}  // namespace

Command add_probe(CLI::App& program) {
  const auto options = std::make_shared<ProbeOptions>();
  CLI::App& command =
      *program.add_subcommand("probe", "Run a model once, dump its tensors and find the first NaN");
  add_model_flags(command, options->model, options->locate);
  add_device_flags(command, options->serving);
  const auto [input, text, image] = add_input_flags(command, *options);
  CLI::Option* replay =
      command.add_option("--replay", options->replay, "Take the inputs from a live capture")
          ->type_name("FOLDER")
          ->excludes(input, text, image);
  command.add_option("--request", options->request, "Which of that capture's requests")
      ->type_name("ID")
      ->needs(replay);
  command.add_option("--out", options->out, "Where to put the dump")->type_name("DIR")->required();
  command.add_flag("--json", options->json, "Print JSON");
  const auto setting = [&](std::string key, const char* type, const char* help) {
    std::string flag = "--" + key;
    std::ranges::replace(key, '-', '_');
    const auto set = [options, key](const std::string& value) { options->settings[key] = value; };
    command.add_option_function<std::string>(std::move(flag), set, help)->type_name(type);
  };
  setting("task", "TASK", "all, or statistics to store no tensor [all]");
  setting("view", "VIEW", "graph, kernels or both [graph]");
  setting("op-name", "PREFIXES", "Dump only the operators whose names or types start so");
  setting("ids", "IDS", "Dump only these operators, such as 0,2_1");
  setting("filter-level", "N", "0 stores repeats again, 1 once; 2 also drops kernels' tensors [1]");
  setting("min-free-mb", "MB", "Stop if the disk has less free [2048]");
  command.add_flag_callback(
      "--save-weights", [options] { options->settings["save_weights"] = true; },
      "Store large weights too");
  return {&command, [options] { return probe(*options); }};
}

}  // namespace weir::cli

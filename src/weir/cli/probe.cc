#include <CLI/CLI.hpp>
#include <print>

#include "weir/base/cpu.h"
#include "weir/base/json.h"
#include "weir/base/text.h"
#include "weir/cli/model_flags.h"
#include "weir/probe/replay.h"
#include "weir/server/service.h"

namespace weir::cli {
namespace {

namespace fs = std::filesystem;

struct ProbeOptions {
  std::string model;
  LocateOptions locate;
  Settings serving{{.hints = {.mode = Mode::solo}}};
  std::vector<std::string> inputs;
  std::optional<fs::path> replay;
  std::optional<std::string> request;
  fs::path out;
  bool json = false;
  // As the route takes them. Whoever names the folder wants everything in it.
  Json settings = {{"task", "all"}, {"save_child", true}, {"quota_mb", 1'000'000'000}};
};

// One for each execution.
Result<std::vector<Inputs>> read_inputs(const ProbeOptions& options, const Contract& contract) {
  if (options.replay) return read_request(*options.replay, options.request, contract);
  Inputs inputs;
  for (const std::string& given : options.inputs) {
    const std::size_t sign = given.find('=');
    if (sign == std::string::npos) return invalid("--input takes NAME=FILE, got {}", quote(given));
    WEIR_LET(Tensor tensor, read_input(given.substr(sign + 1)));
    inputs.push_back({given.substr(0, sign), {std::move(tensor)}});
  }
  return std::vector<Inputs>{std::move(inputs)};
}

void print_text(const Capture& capture) {
  const auto show = [](std::string_view what, const std::optional<Sighting>& first) {
    std::println("First {}: {}", what, first ? printable(describe(*first)) : "none");
  };
  std::println("{} operators are in {}", capture.operators, printable(capture.folder.string()));
  show("NaN", capture.first_nan);
  show("infinity", capture.first_inf);
  for (const TwinVerdict& twin : capture.twins) {
    const std::string_view how = twin.agrees ? "within tolerance of" : "NOT those of";
    std::println("The outputs of the probed {} are {} the untouched model{}", twin.view,
                 twin.difference ? how : "identical to those of",
                 twin.difference ? ": " + printable(*twin.difference) : "");
  }
}

// As a live server does it: the untouched model answers, and then its twin replays.
Result<Capture> capture(const ProbeOptions& options) {
  WEIR_LET(const ProbeSettings settings, parse_probe_settings(dump(options.settings)));
  Settings offline = options.serving;
  offline.probe = {.root = options.out, .threads = usable_cores(), .lossless = true};
  Service service(offline, home(), {.copy_files = false});
  WEIR_LET(const auto sources, service.announce({&options.model, 1}, options.locate));
  if (sources.size() > 1) return invalid("{} holds several models; name one", options.model);
  WEIR_LET(const ModelReport model, service.load(sources.front()));
  const ModelName name{model.view->name};
  WEIR_TRY(service.configure_probe(name, settings));
  WEIR_LET(auto parts,
           read_inputs(options, model.batching ? model.batching->facts.contract : Contract()));
  WEIR_LET(const ServableHandle served, service.find(name));
  for (Inputs& inputs : parts) {
    // Native, since a capture holds tensors as the runtime takes them.
    WEIR_TRY(served->call({.inputs = std::move(inputs),
                           .id = options.request.value_or(""),
                           .probe = true,
                           .native = true}));
  }
  service.close(Clock::now() + std::chrono::years(1));

  WEIR_LET(const ProbeReport report, service.probe_report(name));
  if (report.stopped || report.latest.empty()) {
    return invalid("{}", report.stopped.value_or("nothing was captured"));
  }
  // Of the parts of a request that was split, the first to show the most.
  return *std::ranges::max_element(report.latest, {}, [](const Capture& each) {
    return std::pair(each.first_nan.has_value(), each.first_inf.has_value());
  });
}

Result<Exit> probe(const ProbeOptions& options) {
  WEIR_LET(const Capture found, capture(options));
  options.json ? std::println("{}", to_json(found)) : print_text(found);
  return found.first_nan || found.first_inf ? Exit::finding : Exit::fine;
}

}  // namespace

Command add_probe(CLI::App& program) {
  const auto options = std::make_shared<ProbeOptions>();
  CLI::App& command =
      *program.add_subcommand("probe", "Run a model once, dump its tensors and find the first NaN");
  add_model_flags(command, options->model, options->locate);
  add_device_flags(command, options->serving);
  CLI::Option* input = command.add_option("--input", options->inputs, "An input, as .npy or .bin")
                           ->type_name("NAME=FILE");
  CLI::Option* replay =
      command.add_option("--replay", options->replay, "Take the inputs from a live capture")
          ->type_name("FOLDER")
          ->excludes(input);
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

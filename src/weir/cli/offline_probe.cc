#include "weir/cli/offline_probe.h"

#include <algorithm>

#include "weir/base/cpu.h"
#include "weir/base/file.h"
#include "weir/base/text.h"
#include "weir/cli/model_flags.h"
#include "weir/server/service.h"
#include "weir/tasks/image/decode.h"
#include "weir/tasks/image/image_processor.h"
#include "weir/tasks/text/text_processor.h"

namespace weir::cli {
namespace {

// For each execution.
Result<std::vector<Inputs>> tensors_for(const OfflineProbe& probe, const Contract& contract) {
  if (probe.replay) return read_request(*probe.replay, probe.request, contract);
  if (!probe.tensors.empty()) {
    std::vector<Inputs> parts = probe.tensors;
    for (Inputs& inputs : parts) {
      std::erase_if(inputs,
                    [&](const NamedValue& each) { return !find_input(contract, each.name); });
    }
    return parts;
  }
  Inputs inputs;
  for (const std::string& given : probe.inputs) {
    const std::size_t sign = given.find('=');
    if (sign == std::string::npos) return invalid("--input takes NAME=FILE, got {}", quote(given));
    WEIR_LET(Tensor tensor, read_input(given.substr(sign + 1)));
    inputs.push_back({given.substr(0, sign), {std::move(tensor)}});
  }
  return std::vector<Inputs>{std::move(inputs)};
}

void convert_floats(Inputs& inputs, const Contract& contract) {
  for (auto& [name, value] : inputs) {
    const auto position = find_input(contract, name);
    const DType wanted = position ? contract.inputs[*position].spec.dtype : DType::bytes;
    if (wanted == value.tensor.dtype() || !is_floating(wanted) ||
        !is_floating(value.tensor.dtype())) {
      continue;
    }
    value.tensor = from_doubles(wanted, value.tensor.shape(), to_doubles(value.tensor));
  }
}

// A text runs alone, so that no padding is compared. The first is a ranker's query, or the
// question to answer.
Result<std::vector<Request>> requests_for(const OfflineProbe& probe, const Servable& served,
                                          const Contract& contract) {
  std::vector<Request> requests;
  for (const std::string& text : probe.texts) {
    WEIR_LET(const auto processor, served.text());
    const Task task = processor->wiring() ? processor->usual_task() : Task::embed;
    const bool asks = task == Task::rerank || task == Task::answer;
    if (asks && probe.texts.size() > 1 && &text == probe.texts.data()) continue;
    const std::string query = asks ? probe.texts.front() : "";
    const Text input = task == Task::answer ? Text(TextPair{query, text}) : text;
    requests.push_back({.task = TaskRequest{.task = task, .texts = {input}, .query = query}});
  }
  for (const std::filesystem::path& file : probe.images) {
    WEIR_LET(const auto processor, served.images());
    WEIR_LET(std::string bytes, read_file(file, kMaxImageFileBytes));
    requests.push_back(
        {.task = TaskRequest{.task = processor->usual_task(), .images = {std::move(bytes)}}});
  }
  if (!requests.empty()) return requests;
  WEIR_LET(auto parts, tensors_for(probe, contract));
  for (Inputs& inputs : parts) {
    if (probe.convert_floats) convert_floats(inputs, contract);
    // Native, since a capture holds tensors as the runtime takes them.
    requests.push_back({.inputs = std::move(inputs), .native = true});
  }
  return requests;
}

}  // namespace

std::array<CLI::Option*, 3> add_input_flags(CLI::App& command, OfflineProbe& probe) {
  CLI::Option* input = command.add_option("--input", probe.inputs, "An input, as .npy or .bin")
                           ->type_name("NAME=FILE");
  CLI::Option* text =
      command.add_option("--text", probe.texts, "A text, for a model that takes text")
          ->type_name("TEXT")
          ->allow_extra_args(false)
          ->excludes(input);
  CLI::Option* image =
      command.add_option("--image", probe.images, "An image, for a model that takes them")
          ->type_name("FILE")
          ->allow_extra_args(false)
          ->excludes(input, text);
  return {input, text, image};
}

Result<Probed> run_probe(const OfflineProbe& probe) {
  WEIR_LET(const ProbeSettings settings, parse_probe_settings(dump(probe.settings)));
  Settings offline = probe.serving;
  offline.probe = {.root = probe.out, .threads = usable_cores(), .lossless = true};
  Service service(offline, home(), {.copy_files = false});
  WEIR_LET(const auto sources, service.announce({&probe.model, 1}, probe.locate));
  if (sources.size() > 1) return invalid("{} holds several models; name one", probe.model);
  WEIR_LET(const ModelReport model, service.load(sources.front()));
  const ModelName name{model.view->name};
  const Contract contract = model.batching ? model.batching->facts.contract : Contract();
  WEIR_TRY(service.configure_probe(name, settings));
  WEIR_LET(const ServableHandle served, service.find(name));
  WEIR_LET(auto requests, requests_for(probe, *served, contract));
  Result<Reply> reply;
  for (Request& request : requests) {
    request.id = probe.request.value_or("");
    request.probe = true;
    if (reply) reply = served->call(std::move(request));
  }
  service.close(Clock::now() + std::chrono::years(1));

  WEIR_LET(const ProbeReport report, service.probe_report(name));
  if (!reply && (report.latest.empty() || !report.latest.back().failure)) {
    return std::unexpected(reply.error());
  }
  if (report.stopped || report.latest.empty()) {
    return invalid("{}", report.stopped.value_or("nothing was captured"));
  }
  Probed probed{{report.latest.begin(), report.latest.end()}};
  for (const Capture& capture : probed.captures) {
    if (probe.texts.empty() && probe.images.empty()) break;
    WEIR_LET(const auto parts, read_request(capture.folder, std::nullopt, contract));
    probed.tokens.append_range(parts);
  }
  return probed;
}

}  // namespace weir::cli

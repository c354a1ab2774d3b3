#include "weir/probe/twin.h"

#include <algorithm>
#include <ranges>
#include <utility>

#include "weir/base/log.h"
#include "weir/base/memory/keeper.h"
#include "weir/base/text.h"
#include "weir/batching/check/agreement.h"
#include "weir/batching/execute/gather.h"
#include "weir/probe/batch_axes.h"

namespace weir {
namespace {

using Views = ProbeSettings::Views;

std::vector<Operand> operands(std::span<const TensorSpec> specs, std::span<const Tensor> tensors) {
  std::vector<Operand> all;
  for (const auto [spec, tensor] : std::views::zip(specs, tensors)) {
    all.emplace_back(spec.name, tensor);
  }
  return all;
}

// Stands in for a twin where the runtime allows none: the whole model is one operator.
class Opaque final : public Worker {
 public:
  Opaque(std::unique_ptr<Worker> plain, Signature signature, std::string model, Tap tap)
      : plain_(std::move(plain)),
        signature_(std::move(signature)),
        model_(std::move(model)),
        tap_(std::move(tap)) {}

  Result<std::vector<Tensor>> run(std::span<const Tensor> inputs, std::stop_token stop) override {
    WEIR_LET(auto outputs, plain_->run(inputs, std::move(stop)));
    tap_({.path = {{0, model_, "Model"}},
          .type = "Model",
          .inputs = operands(signature_.inputs, inputs),
          .outputs = operands(signature_.outputs, outputs)});
    return outputs;
  }

 private:
  std::unique_ptr<Worker> plain_;
  Signature signature_;
  std::string model_;
  Tap tap_;
};

Shape variable_sizes(const Contract& contract, const Lengths& lengths) {
  return Shape(std::from_range, lengths | std::views::take(contract.lengths().count()));
}

}  // namespace

Twins::Twins(std::shared_ptr<Engine> engine, const Contract& contract, std::string model,
             std::optional<double> tolerance)
    : engine_(std::move(engine)),
      contract_(&contract),
      model_(std::move(model)),
      tolerance_(tolerance) {}

Result<Capture> Twins::capture(const ProbedBatch& probed, Recorder& recorder,
                               const std::stop_token& stop) {
  const ProbeSettings& settings = recorder.settings();
  const Geometry& geometry = probed.batch.execution.geometry;
  // Whoever asks only for the statistics of routine traffic should not be left holding its data.
  const bool stored = settings.task != ProbeSettings::Task::statistics || probed.cause != "chosen";
  WEIR_TRY(recorder.begin(probed.execution, stored ? axes_in(geometry) : AxesOf()));
  failed_ = probed.failure.has_value();
  finished_.clear();
  recorder_ = &recorder;
  next_id_ = 0;
  recorder.capture().cause = probed.cause;
  describe_requests(probed, stored);
  if (settings.view != Views::kernels) WEIR_TRY(replay(View::graph, probed, stop));
  if (settings.view != Views::graph) WEIR_TRY(replay(View::kernels, probed, stop));
  if (probed.failure) {
    const bool graph_seen = settings.view != Views::kernels && !opaque_;
    recorder.capture().failure = {*probed.failure, graph_seen ? first_unfinished() : std::nullopt};
  }
  return recorder.finish();
}

void Twins::unload() {
  workers_ = {};
  axes_.reset();
  memory::give_back();
}

AxesOf Twins::axes_in(const Geometry& geometry) {
  if (!axes_) axes_ = find_axes(engine_->describe().value_or(Graph()), *contract_);
  return [this, geometry](const Operand& operand) -> std::optional<std::vector<std::string>> {
    if (!axes_) return std::nullopt;
    const auto known = axes_->find(operand.name);
    if (known == axes_->end()) return std::nullopt;
    return spell_axes(known->second, operand.array, geometry);
  };
}

// A twin runs the nodes in the graph's order. Some backends describe a translation, with other
// names.
std::optional<std::string> Twins::first_unfinished() const {
  std::optional<std::string> first;
  std::size_t known = 0;
  for (const Node& node : engine_->describe().value_or(Graph()).nodes) {
    if (node.parent || node.op_type == "Constant") continue;
    if (finished_.contains(node.label())) {
      ++known;
    } else if (!first) {
      first = node.label();
    }
  }
  return known >= finished_.size() ? first : std::nullopt;
}

Result<Worker*> Twins::worker(View view) {
  std::unique_ptr<Worker>& worker = workers_[std::to_underlying(view)];
  if (worker) return worker.get();
  const Tap tap = [this, view](Operator ran) {
    ran.kernel = view == View::kernels;
    if (ran.kernel) {
      ran.path.insert(ran.path.begin(), {next_id_, "kernels"});
    } else {
      next_id_ = std::max(next_id_, ran.path.front().id + 1);
      if (failed_ && ran.path.size() == 1) finished_.insert(ran.path.front().name);
    }
    recorder_->record(ran);
  };
  auto twin = engine_->load_twin(view, tap);
  if (!twin && twin.error().code == Code::unsupported) {
    log::warning("model {}: the probe sees only its inputs and outputs: {}", quote(model_),
                 twin.error().message);
    WEIR_LET(auto plain, engine_->make_worker());
    twin = std::make_unique<Opaque>(std::move(plain), engine_->signature(), model_, tap);
    opaque_ = true;
  }
  if (!twin) return std::unexpected(twin.error().within("its twin can't be loaded"));
  memory::give_back();
  return (worker = *std::move(twin)).get();
}

Status Twins::replay(View view, const ProbedBatch& probed, const std::stop_token& stop) {
  const ServedBatch& batch = probed.batch;
  WEIR_LET(Worker* const twin, worker(view));
  const auto again = execute(*contract_, *twin, batch.slices, batch.execution.geometry, stop);
  if (stop.stop_requested()) return fail(Code::cancelled, "the model was unloaded");
  if (!again && again.error().code == Code::cancelled) return std::unexpected(again.error());
  if (probed.failure) return {};
  const auto difference = [&](std::optional<double> tolerance) -> std::optional<std::string> {
    if (!again) return "the twin failed: " + again.error().message;
    for (const auto [slice, answer, reply] :
         std::views::zip(batch.slices, again->answers, batch.execution.answers)) {
      auto found = Agreement{tolerance}.find_difference(*contract_, *slice.request, answer, reply);
      if (found) return found;
    }
    return std::nullopt;
  };
  const auto slightest = difference(0.0);
  const auto telling = slightest.and_then([&](auto&) { return difference(tolerance_); });
  recorder_->capture().twins.push_back(
      {view == View::graph ? "graph" : "kernels", !telling, telling ? telling : slightest});
  return {};
}

void Twins::describe_requests(const ProbedBatch& probed, bool with_tensors) const {
  const auto& [requests, slices, execution] = probed.batch;
  Capture& capture = recorder_->capture();
  capture.batch = {execution.geometry.samples,
                   variable_sizes(*contract_, execution.geometry.lengths)};
  for (const Layout& output : contract_->outputs) capture.outputs.push_back(output.spec.name);
  std::int64_t row = 0;
  for (const auto [slice, answer, id] : std::views::zip(slices, execution.answers, probed.ids)) {
    const std::string folder = std::format("requests/{}", capture.requests.size());
    Capture::Rows& request = capture.requests.emplace_back(id, row, row + slice.count());
    row = request.end;
    if (!probed.parts.empty()) request.part = probed.parts.at(capture.requests.size() - 1);
    for_each_block(slice, [&](Slice block) {
      request.lengths.insert(request.lengths.end(), static_cast<std::size_t>(block.count()),
                             variable_sizes(*contract_, lengths_of(*contract_, block)));
    });
    if (!with_tensors) continue;

    request.folder = folder;
    const auto inputs = gather(*contract_, {&slice, 1}, geometry_of(*contract_, {&slice, 1}));
    for (std::size_t i = 0; i < contract_->inputs.size(); ++i) {
      recorder_->add_tensor(std::format("{}/input{}.bin", folder, i), inputs[i]);
    }
    for (std::size_t i = 0; !probed.failure && i < contract_->outputs.size(); ++i) {
      if (const auto reply = join(*contract_, *slice.request, answer, i)) {
        recorder_->add_tensor(std::format("{}/output{}.bin", folder, i), reply->tensor);
      }
    }
  }
}

}  // namespace weir

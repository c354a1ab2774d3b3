#include "weir/probe/twin.h"

#include <malloc.h>

#include <algorithm>
#include <ranges>
#include <utility>

#include "weir/base/log.h"
#include "weir/base/text.h"
#include "weir/batching/check/agreement.h"
#include "weir/batching/execute/gather.h"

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
  WEIR_TRY(recorder.begin(probed.execution));
  recorder_ = &recorder;
  next_id_ = 0;
  recorder.capture().cause = probed.cause;
  // Whoever asks only for the statistics of routine traffic should not be left holding its data.
  describe_requests(probed,
                    settings.task != ProbeSettings::Task::statistics || probed.cause != "chosen");
  if (settings.view != Views::kernels) WEIR_TRY(replay(View::graph, probed.batch, stop));
  if (settings.view != Views::graph) WEIR_TRY(replay(View::kernels, probed.batch, stop));
  return recorder.finish();
}

void Twins::unload() {
  workers_ = {};
  malloc_trim(0);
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
    }
    recorder_->record(ran);
  };
  auto twin = engine_->load_twin(view, tap);
  if (!twin && twin.error().code == Code::unsupported) {
    log::warning("model {}: the probe sees only its inputs and outputs: {}", quote(model_),
                 twin.error().message);
    WEIR_LET(auto plain, engine_->make_worker());
    twin = std::make_unique<Opaque>(std::move(plain), engine_->signature(), model_, tap);
  }
  if (!twin) return std::unexpected(twin.error().within("its twin can't be loaded"));
  malloc_trim(0);
  return (worker = *std::move(twin)).get();
}

Status Twins::replay(View view, const ServedBatch& batch, const std::stop_token& stop) {
  WEIR_LET(Worker* const twin, worker(view));
  const auto again = execute(*contract_, *twin, batch.slices, batch.execution.geometry, stop);
  if (stop.stop_requested()) return fail(Code::cancelled, "the model was unloaded");
  if (!again && again.error().code == Code::cancelled) return std::unexpected(again.error());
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
    for (std::size_t i = 0; i < contract_->outputs.size(); ++i) {
      if (const auto reply = join(*contract_, *slice.request, answer, i)) {
        recorder_->add_tensor(std::format("{}/output{}.bin", folder, i), reply->tensor);
      }
    }
  }
}

}  // namespace weir

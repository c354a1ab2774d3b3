#include "weir/tasks/ensemble/ensemble.h"

#include <algorithm>
#include <mutex>
#include <ranges>
#include <utility>

#include "weir/base/text.h"
#include "weir/model/ports.h"
#include "weir/tasks/ensemble/pipeline_run.h"

namespace weir {
namespace {

class Ledger {
 public:
  void count(bool succeeded, std::int64_t samples, Duration elapsed) {
    const std::scoped_lock lock(mutex_);
    (succeeded ? statistics_.succeeded : statistics_.failed).add(elapsed);
    if (!succeeded) return;
    statistics_.latency.add(elapsed);
    statistics_.samples += samples;
    ++statistics_.executions;
    statistics_.last_request = std::chrono::system_clock::now();
  }

  [[nodiscard]] Statistics read() const {
    const std::scoped_lock lock(mutex_);
    return statistics_;
  }

 private:
  mutable std::mutex mutex_;
  Statistics statistics_;
};

TensorSpec spec_of(const triton::Declared& tensor) {
  TensorSpec spec{tensor.name, tensor.dtype};
  for (const std::int64_t size : tensor.shape) spec.axes.push_back({size});
  return spec;
}

// An ensemble has no queue and no workers, and passes each request on whole.
ModelFacts ensemble_facts(ModelId id, const triton::Config& config) {
  Signature signature;
  std::ranges::transform(config.inputs, std::back_inserter(signature.inputs), spec_of);
  std::ranges::transform(config.outputs, std::back_inserter(signature.outputs), spec_of);
  const Contract contract = unbatched(signature);
  return {.id = std::move(id),
          .platform = std::string(kEnsemblePlatform),
          .contract = contract,
          .inputs = contract.inputs,
          .policy = {.max_samples = config.max_batch},
          .parallelism = {.workers = 0, .threads = 0},
          .max_queue = 0,
          .text = fail(Code::not_found, "it is an ensemble")};
}

// An output with no labels of its own has those of the step that makes it.
void inherit_labels(const Pipeline& pipeline, std::span<Port> outputs) {
  for (auto [output, tensor] : std::views::zip(outputs, pipeline.outputs)) {
    for (const Pipeline::Stage& stage : pipeline.stages) {
      const auto link = std::ranges::find(stage.outputs, tensor, &Pipeline::Link::tensor);
      if (link != stage.outputs.end() && output.labels.empty()) output.labels = link->port->labels;
    }
  }
}

class Ensemble final : public Servable, public std::enable_shared_from_this<Ensemble> {
 public:
  Ensemble(ModelView view, ModelFacts facts, Pipeline pipeline, std::shared_ptr<WaitGroup> requests,
           const Ensemble* before)
      : Servable(std::move(view)),
        facts_(std::move(facts)),
        pipeline_(std::move(pipeline)),
        requests_(std::move(requests)),
        ledger_(before != nullptr ? before->ledger_ : std::make_shared<Ledger>()) {}

  Result<RequestHandle> submit(Request request, Completion done) override {
    requests_->enter();
    return start(std::move(request), std::move(done)).transform_error([this](const Error& error) {
      ledger_->count(false, 0, {});
      requests_->leave();
      return named(error);
    });
  }

  [[nodiscard]] ModelReport report() const override {
    const auto name = [](const Pipeline::Stage& stage) { return quote(stage.model->view().name); };
    const std::string reason = "it is an ensemble, and each step is batched in its own model: " +
                               comma_list(pipeline_.stages, name);
    return {.facts = facts_,
            .findings = {.verdict = {Mode::solo, reason}},
            .traffic = {.statistics = ledger_->read()}};
  }

  [[nodiscard]] bool uses(std::string_view model) const override {
    return Servable::uses(model) || std::ranges::any_of(pipeline_.stages, [&](const auto& stage) {
             return stage.model->uses(model);
           });
  }

 private:
  [[nodiscard]] Error named(const Error& error) const {
    return error.within("model " + quote(view().name));
  }

  [[nodiscard]] Result<PipelineTensors> admit(std::vector<NamedValue> inputs) const {
    const std::vector<Port>& ports = view().inputs;
    PipelineTensors tensors(pipeline_.tensors);
    for (auto& [name, value] : inputs) {
      WEIR_LET(const Port* port, find_port(ports, "input", name));
      WEIR_TRY(check_input(*port, value));
      auto& tensor = tensors[static_cast<std::size_t>(port - ports.data())];
      if (tensor) return invalid("input {} is given twice", quote(name));
      tensor = std::move(value);
    }
    for (const auto [port, tensor] : std::views::zip(ports, tensors)) {
      if (tensor || port.optional) continue;
      return invalid("input {}: it is missing; the model needs {} of shape {}", quote(port.name),
                     to_string(port.dtype), to_string(port.shape));
    }
    return tensors;
  }

  [[nodiscard]] Result<std::vector<const Port*>> choose(std::span<const std::string> names) const {
    std::vector<const Port*> ports;
    for (const std::string& name : names) {
      WEIR_LET(const Port* port, find_port(view().outputs, "output", name));
      if (std::ranges::contains(ports, port)) {
        return invalid("output {} is asked for twice", quote(name));
      }
      ports.push_back(port);
    }
    if (names.empty()) {
      for (const Port& port : view().outputs) ports.push_back(&port);
    }
    return ports;
  }

  [[nodiscard]] std::size_t tensor_of(const Port* output) const {
    return pipeline_.outputs[static_cast<std::size_t>(output - view().outputs.data())];
  }

  [[nodiscard]] std::int64_t samples_in(std::span<const NamedValue> inputs) const {
    if (!view().batched || inputs.empty()) return 1;
    const auto& [tensor, lod] = inputs.front().value;
    if (!lod.empty()) return std::ssize(lod) - 1;
    return tensor.rank() == 0 ? 1 : tensor.shape().front();
  }

  [[nodiscard]] Reply reply(std::span<const Port* const> ports, PipelineTensors tensors) const {
    Reply made{.model_version = view().version};
    for (const Port* port : ports) {
      Value value = std::move(tensors[tensor_of(port)]).value_or(Value());
      made.outputs.push_back({port->name, fitted(std::move(value), *port, view().batched)});
    }
    return made;
  }

  Result<RequestHandle> start(Request request, Completion done) {
    const std::int64_t samples = samples_in(request.inputs);
    WEIR_LET(auto ports, choose(std::exchange(request.outputs, {})));
    WEIR_LET(PipelineTensors tensors, admit(std::exchange(request.inputs, {})));
    std::vector<std::size_t> wanted;
    wanted.reserve(ports.size());
    for (const Port* port : ports) wanted.push_back(tensor_of(port));
    auto finish = [this, self = shared_from_this(), ports = std::move(ports), samples,
                   arrival = Clock::now(),
                   done = std::move(done)](Result<PipelineTensors> made) mutable {
      ledger_->count(made.has_value(), samples, Clock::now() - arrival);
      done(made ? Result<Reply>(reply(ports, *std::move(made)))
                : std::unexpected(named(made.error())));
      requests_->leave();
    };
    return run_pipeline(pipeline_, std::move(tensors), wanted, std::move(request),
                        std::move(finish));
  }

  const ModelFacts facts_;
  const Pipeline pipeline_;
  const std::shared_ptr<WaitGroup> requests_;
  const std::shared_ptr<Ledger> ledger_;
};

}  // namespace

Result<ServableHandle> make_ensemble(ModelId id, const triton::Config& config,
                                     std::span<const ServableHandle> models,
                                     std::shared_ptr<WaitGroup> requests, const Servable* before) {
  for (const auto [step, model] : std::views::zip(config.steps, models)) {
    if (model->uses(id.name)) {
      return invalid("{}: step {} leads back to this ensemble", step.where, quote(step.model));
    }
  }
  ModelFacts facts = ensemble_facts(std::move(id), config);
  const std::filesystem::path folder = config.file.parent_path();
  WEIR_LET(ModelView view, make_view(facts, &config, {&folder, 1}));
  WEIR_LET(Pipeline pipeline, make_pipeline(config, view, models));
  inherit_labels(pipeline, view.outputs);
  return std::make_shared<Ensemble>(std::move(view), std::move(facts), std::move(pipeline),
                                    std::move(requests), dynamic_cast<const Ensemble*>(before));
}

}  // namespace weir

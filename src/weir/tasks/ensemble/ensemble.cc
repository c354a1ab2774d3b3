#include "weir/tasks/ensemble/ensemble.h"

#include <algorithm>
#include <map>
#include <ranges>
#include <utility>

#include "weir/base/text.h"
#include "weir/base/wait_group.h"
#include "weir/model/ports.h"
#include "weir/tasks/ensemble/pipeline_run.h"

namespace weir {
namespace {

// An output with no labels of its own has those of the step that makes it.
void inherit_labels(const Pipeline& pipeline, std::span<Port> outputs) {
  for (auto [output, tensor] : std::views::zip(outputs, pipeline.outputs)) {
    for (const Pipeline::Stage& stage : pipeline.stages) {
      const auto link = std::ranges::find(stage.outputs, tensor, &Pipeline::Link::tensor);
      if (link != stage.outputs.end() && output.labels.empty()) output.labels = link->port->labels;
    }
  }
}

// The models that some of the outputs need, and those that each of them does.
struct Needed {
  std::vector<const Servable*> by_any;
  std::vector<const Servable*> by_every;

  explicit Needed(const Pipeline& pipeline) {
    std::map<const Pipeline::Stage*, std::size_t> outputs;
    for (const std::size_t& output : pipeline.outputs) {
      for (const Pipeline::Stage* stage : pipeline.needs({&output, 1}).stages) ++outputs[stage];
    }
    for (const auto [stage, count] : outputs) {
      by_any.push_back(stage->model.get());
      if (count == pipeline.outputs.size()) by_every.push_back(stage->model.get());
    }
  }
};

class Ensemble final : public Servable {
 public:
  Ensemble(ModelView view, RequestDefaults defaults, Pipeline pipeline, const Servable* before)
      : Servable(std::move(view), defaults, before),
        pipeline_(std::move(pipeline)),
        needed_(pipeline_) {}

  [[nodiscard]] bool crowded() const override {
    return std::ranges::any_of(needed_.by_any, &Servable::crowded);
  }

  [[nodiscard]] Status ready() const override {
    for (const Servable* model : needed_.by_any) WEIR_TRY(model->ready());
    return {};
  }

  [[nodiscard]] bool uses(std::string_view model) const override {
    return Servable::uses(model) || std::ranges::any_of(pipeline_.stages, [&](const auto& stage) {
             return stage.model->uses(model);
           });
  }

  [[nodiscard]] Result<std::shared_ptr<const TextProcessor>> text() const override {
    return fail(Code::not_found, "it is an ensemble");
  }

 private:
  [[nodiscard]] Status room_for(const Preview& preview) const override {
    for (const Servable* model : preview.names_outputs ? needed_.by_every : needed_.by_any) {
      WEIR_TRY(model->check_room({.priority = preview.priority, .names_outputs = true}));
    }
    return {};
  }

  // Its requests have steps yet to send. Those that outlast this fail with their steps' models.
  void drain(Time deadline) override { in_flight_.wait(deadline); }

  void describe(ModelReport& report) const override {
    for (const Pipeline::Stage& stage : pipeline_.stages) {
      report.steps.push_back(stage.model->view().name);
    }
  }

  // These two are for a request that has been checked.
  [[nodiscard]] PipelineTensors place(std::vector<NamedValue> inputs) const {
    const std::vector<Port>& ports = view().inputs;
    PipelineTensors tensors(pipeline_.tensors);
    for (auto& [name, value] : inputs) {
      const auto at = std::ranges::find(ports, name, &Port::name) - ports.begin();
      tensors[static_cast<std::size_t>(at)] = std::move(value);
    }
    return tensors;
  }

  [[nodiscard]] std::vector<const Port*> choose(std::span<const std::string> names) const {
    std::vector<const Port*> ports;
    for (const std::string& name : names) {
      ports.push_back(&*std::ranges::find(view().outputs, name, &Port::name));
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

  [[nodiscard]] Reply reply(std::span<const Port* const> ports, PipelineTensors tensors,
                            std::int64_t samples) const {
    Reply made{.samples = samples};
    for (const Port* port : ports) {
      Value value = std::move(tensors[tensor_of(port)]).value_or(Value());
      made.outputs.push_back({port->name, fitted(std::move(value), *port, view().batched)});
    }
    return made;
  }

  Result<std::shared_ptr<Abortable>> start(Request request, Completion done) override {
    const std::int64_t samples = samples_in(request.inputs);
    WEIR_TRY(check_request(view(), request));
    auto ports = choose(std::exchange(request.outputs, {}));
    PipelineTensors tensors = place(std::exchange(request.inputs, {}));
    request.on_part = nullptr;
    std::vector<std::size_t> wanted;
    wanted.reserve(ports.size());
    for (const Port* port : ports) wanted.push_back(tensor_of(port));
    auto finish = [this, ports = std::move(ports), samples, done = std::move(done),
                   counted = in_flight_.enter()](Result<PipelineTensors> made) mutable {
      done(catch_bad_alloc([&] {
        return std::move(made).transform(
            [&](PipelineTensors all) { return reply(ports, std::move(all), samples); });
      }));
      counted.reset();
    };
    return run_pipeline(pipeline_, std::move(tensors), wanted, std::move(request),
                        std::move(finish));
  }

  const Pipeline pipeline_;
  const Needed needed_;
  WaitGroup in_flight_;
};

}  // namespace

Result<std::unique_ptr<Servable>> make_ensemble(ModelId id, const Settings& settings,
                                                std::span<const ServableHandle> models,
                                                const Servable* before) {
  for (const auto [step, model] : std::views::zip(settings.steps, models)) {
    if (model->uses(id.name)) {
      return invalid("{}: step {} leads back to this ensemble", step.where, quote(step.model));
    }
    if (model->view().decoupled) {
      return fail(Code::unsupported,
                  "{}: step {} is decoupled, which is not supported in an ensemble", step.where,
                  quote(step.model));
    }
  }
  ModelView view = make_view(std::move(id), "ensemble", settings.interface);
  WEIR_LET(Pipeline pipeline, make_pipeline(settings, view, models));
  inherit_labels(pipeline, view.outputs);
  for (const ServableHandle& model : models) {
    view.takes_sequences = view.takes_sequences || model->view().takes_sequences;
    view.stateful = view.stateful || model->view().stateful;
  }
  return std::make_unique<Ensemble>(std::move(view), settings.requests, std::move(pipeline),
                                    before);
}

}  // namespace weir

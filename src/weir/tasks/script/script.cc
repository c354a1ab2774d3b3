#include "weir/tasks/script/script.h"

#include <algorithm>
#include <list>
#include <tuple>

#include "weir/base/file.h"
#include "weir/base/text.h"
#include "weir/base/wait_group.h"
#include "weir/model/ports.h"
#include "weir/tasks/script/instance.h"
#include "weir/tasks/script/tensors.h"

namespace weir {
namespace {

constexpr std::string_view kScriptOperator = "Script";

std::vector<Operand> operands_of(std::span<const NamedValue> values) {
  std::vector<Operand> operands;
  for (const auto& [name, value] : values) operands.emplace_back(name, copy_of(value.tensor));
  return operands;
}

class Script final : public Servable {
 public:
  Script(ModelView view, const ModelSettings& settings, ScriptSettings script,
         const Devices& devices)
      : Servable(std::move(view), settings.requests),
        script_(std::move(script)),
        interface_(settings.interface),
        max_batch_(settings.max_batch),
        queue_({settings.max_queue, script_.batches ? std::optional(max_batch_) : std::nullopt,
                settings.max_delay},
               devices.size()),
        prober_({script_.name, script_.version, script_.file.filename()}, "python",
                settings.probe) {
    for (const Device device : devices) {
      instances_.emplace_back(script_, instances_.size(), device, queue_,
                              std::bind_front(&Script::deliver, this));
    }
  }
  ~Script() override { Script::drain(Clock::now()); }

  Status wait_until_started(const std::stop_token& stop) {
    for (script::Instance& instance : instances_) WEIR_TRY(instance.wait_until_started(stop));
    return {};
  }

  [[nodiscard]] bool crowded() const override { return queue_.full(); }
  [[nodiscard]] Status ready() const override {
    return queue_.ready().transform_error(std::bind_front(&Servable::named, this));
  }
  void forget_statistics() override {
    Servable::forget_statistics();
    queue_.forget_statistics();
  }
  [[nodiscard]] Result<std::shared_ptr<const TextProcessor>> text() const override {
    return fail(Code::not_found, "it is a script");
  }
  [[nodiscard]] Result<Prober*> prober() override { return &prober_; }

  [[nodiscard]] Result<Graph> graph() const override {
    Node whole{.name = script_.name, .op_type = std::string(kScriptOperator)};
    for (const Port& port : view().inputs) whole.inputs.push_back(port.name);
    for (const Port& port : view().outputs) whole.outputs.push_back(port.name);
    return Graph{{std::move(whole)}};
  }

  Result<std::shared_ptr<Abortable>> start(Request request, Completion done) override {
    if (script_.decoupled && !request.on_part) {
      return fail(Code::unsupported,
                  "it is decoupled, so it answers only over gRPC's ModelStreamInfer, or to "
                  "a script's exec(decoupled=True)");
    }
    WEIR_TRY(check_request(view(), request));
    auto counted = [done = std::move(done),
                    member = in_flight_.enter()](Result<Reply> reply) mutable {
      done(std::move(reply));
      member.reset();
    };
    auto job = std::make_shared<script::Job>(queue_, std::move(request), std::move(counted));
    WEIR_TRY(script::prepare(interface_, max_batch_, *job));
    WEIR_TRY(queue_.admit(job));
    return job;
  }

  [[nodiscard]] Status room_for(const Preview& preview) const override {
    return queue_.check_room(preview.priority.value_or(kNoPriority));
  }

  void drain(Time deadline) override {
    if (instances_.empty()) return;
    queue_.close();
    in_flight_.wait(deadline);
    queue_.fail_waiting({Code::unavailable, "it is being unloaded"});
    for (script::Instance& instance : instances_) instance.stop();
    instances_.clear();
    prober_.close(deadline);
  }

  void describe(ModelReport& report) const override {
    report.script = queue_.report();
    report.script->reason = std::format(
        "it is a script on {}, whose execute gets {}", script_.python.string(),
        script_.batches ? std::format("the requests of up to {} samples, unmerged", max_batch_)
                        : "one request at a time");
  }

 private:
  void deliver(script::Job& job, bool last, Result<Reply> reply) {
    if (reply && !reply->only_ends) {
      reply = script::to_client(interface_, job, script_.decoupled, *std::move(reply));
    }
    if (!reply || !reply->only_ends) offer_to_probe(job, reply);
    if (reply) {
      reply->samples = job.samples;
      reply->model_version = view().version;
    }
    if (last) return job.complete(std::move(reply));
    if (job.ended || !job.request.on_part) return;
    const Status taken = job.request.on_part(
        std::move(reply).transform_error(std::bind_front(&Servable::named, this)));
    if (!taken) job.abort(taken.error());
  }

  // Each reply counts as an execution.
  void offer_to_probe(const script::Job& job, const Result<Reply>& reply) {
    const auto outputs = reply ? std::span(reply->outputs) : std::span<const NamedValue>();
    Execution execution{.answers = {Answer(1)}};
    for (const NamedValue& output : outputs) {
      execution.answers[0][0].outputs.push_back(output.value);
    }
    const auto keep = [&](ProbedBatch& probed) {
      const Request& request = job.request;
      const std::string type(kScriptOperator);
      probed.ids = {request.id.empty() ? std::format("#{}", request.number) : request.id};
      probed.batch.execution.geometry.samples = job.samples;
      if (!reply) probed.failure = reply.error().message;
      probed.as_served = {.path = {{0, script_.name, type}},
                          .type = type,
                          .inputs = operands_of(request.inputs),
                          .outputs = operands_of(outputs)};
    };
    // No request fails for want of the memory to watch it.
    std::ignore = catch_bad_alloc(
        [&] { return prober_.consider(execution, job.request.probe, keep, !reply), Status(); });
  }

  const ScriptSettings script_;
  const Interface interface_;
  const std::int64_t max_batch_;
  WaitGroup in_flight_;
  script::Queue queue_;
  Prober prober_;
  std::list<script::Instance> instances_;
};

}  // namespace

Devices script_instances(const ModelSettings& settings) {
  Devices all;
  for (int i = 0; i < settings.workers.value_or(1); ++i) {
    all.append_range(settings.devices.value_or(Devices(1)));
  }
  return all;
}

Result<std::unique_ptr<Servable>> load_script(ModelId id, const ModelSettings& settings,
                                              ScriptSettings script, const std::stop_token& stop) {
  ModelView view = make_view(std::move(id), "python", settings.interface);
  view.file = script.file;
  view.file_stamp = stamp_file(view.file);
  view.takes_sequences = true;  // A script may read a request's id and flags for itself.
  view.decoupled = script.decoupled;
  auto made = std::make_unique<Script>(std::move(view), settings, std::move(script),
                                       script_instances(settings));
  WEIR_TRY(made->wait_until_started(stop));
  return made;
}

Result<std::string> complete_config(const ScriptSettings& script, const std::stop_token& stop) {
  WEIR_LET(const auto interpreter,
           script::Interpreter::start(script, script::complete_frame(script), stop));
  return interpreter->completed_config();
}

}  // namespace weir

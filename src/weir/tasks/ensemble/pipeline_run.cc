#include "weir/tasks/ensemble/pipeline_run.h"

#include <algorithm>
#include <memory>
#include <mutex>
#include <ranges>
#include <utility>

namespace weir {
namespace {

class PipelineRun final : public Abortable, public std::enable_shared_from_this<PipelineRun> {
 public:
  PipelineRun(const Pipeline& pipeline, PipelineTensors inputs, std::span<const std::size_t> wanted,
              Request options, PipelineCompletion done)
      : options_(std::move(options)),
        awaited_(pipeline.tensors),
        tensors_(std::move(inputs)),
        done_(std::move(done)) {
    auto [stages, tensors] = pipeline.needs(wanted);
    needed_ = std::move(tensors);
    waiting_ = std::move(stages);
    for (const Pipeline::Stage* stage : waiting_) {
      for (const Pipeline::Link& output : stage->outputs) awaited_[output.tensor] = true;
    }
    unfinished_ = waiting_.size();
    sent_.reserve(unfinished_);
  }

  // A failure of the first stages to be admitted is returned, and `done` is then not called.
  Result<std::shared_ptr<Abortable>> start() {
    if (Status status = advance(); !status && end()) {
      return std::unexpected(std::move(status).error());
    }
    return shared_from_this();
  }

  void abort(Error why) override { finish(std::unexpected(std::move(why))); }

 private:
  struct Launch {
    ServableHandle model;
    Request request;
    std::vector<std::size_t> outputs;
  };

  [[nodiscard]] Launch prepare(const Pipeline::Stage& stage) const {
    Launch launch{stage.model, options_};
    for (const auto [port, tensor] : stage.inputs) {
      if (const auto& value = tensors_[tensor]) {
        launch.request.inputs.push_back(
            {port->name, fitted(*value, *port, stage.model->view().batched)});
      }
    }
    for (const auto [port, tensor] : stage.outputs) {
      if (!needed_[tensor]) continue;
      launch.request.outputs.push_back(port->name);
      launch.outputs.push_back(tensor);
    }
    return launch;
  }

  std::vector<Launch> take_ready() {
    const std::scoped_lock lock(mutex_);
    std::vector<Launch> ready;
    std::erase_if(waiting_, [&](const Pipeline::Stage* stage) {
      const auto is_awaited = [&](const Pipeline::Link& link) { return awaited_[link.tensor]; };
      if (std::ranges::any_of(stage->inputs, is_awaited)) return false;
      ready.push_back(prepare(*stage));
      return true;
    });
    return ready;
  }

  Status advance() {
    return catch_bad_alloc([this]() -> Status {
      for (Launch& launch : take_ready()) WEIR_TRY(submit(std::move(launch)));
      return {};
    });
  }

  Status submit(Launch launch) {
    auto receive = [self = shared_from_this(), outputs = launch.outputs](Result<Reply> reply) {
      self->receive(outputs, std::move(reply));
    };
    WEIR_LET(const RequestHandle step,
             launch.model->submit(std::move(launch.request), std::move(receive)));
    std::unique_lock lock(mutex_);
    const bool ended = !done_;
    if (!ended) sent_.push_back(step);
    lock.unlock();
    if (ended) step.cancel();
    return {};
  }

  void receive(std::span<const std::size_t> outputs, Result<Reply> reply) {
    if (!reply) return finish(std::unexpected(std::move(reply).error()));
    std::unique_lock lock(mutex_);
    for (const auto [tensor, output] : std::views::zip(outputs, reply->outputs)) {
      tensors_[tensor] = std::move(output.value);
      awaited_[tensor] = false;
    }
    const bool last = --unfinished_ == 0;
    lock.unlock();
    if (last) return finish(std::move(tensors_));
    if (Status status = advance(); !status) abort(std::move(status).error());
  }

  // Stops whatever still runs. Only the first to call it gets the completion.
  PipelineCompletion end() {
    std::unique_lock lock(mutex_);
    waiting_.clear();
    PipelineCompletion done = std::exchange(done_, nullptr);
    const std::vector<RequestHandle> sent = std::exchange(sent_, {});
    lock.unlock();
    for (const RequestHandle& step : sent) step.cancel();
    return done;
  }

  void finish(Result<PipelineTensors> outcome) {
    if (PipelineCompletion done = end()) done(std::move(outcome));
  }

  const Request options_;
  std::vector<bool> needed_;

  std::mutex mutex_;
  std::vector<bool> awaited_;
  PipelineTensors tensors_;
  std::vector<const Pipeline::Stage*> waiting_;
  std::size_t unfinished_ = 0;
  PipelineCompletion done_;
  std::vector<RequestHandle> sent_;
};

}  // namespace

Result<std::shared_ptr<Abortable>> run_pipeline(const Pipeline& pipeline, PipelineTensors inputs,
                                                std::span<const std::size_t> wanted,
                                                Request options, PipelineCompletion done) {
  return std::make_shared<PipelineRun>(pipeline, std::move(inputs), wanted, std::move(options),
                                       std::move(done))
      ->start();
}

Value fitted(Value value, const Port& port, bool port_is_batched) {
  if (!value.lod.empty()) return value;
  return {value.tensor.reshaped(fitted(value.tensor.shape(), port, port_is_batched))};
}

}  // namespace weir

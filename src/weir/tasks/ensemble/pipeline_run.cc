#include "weir/tasks/ensemble/pipeline_run.h"

#include <algorithm>
#include <list>
#include <memory>
#include <mutex>
#include <ranges>
#include <stop_token>
#include <utility>

namespace weir {
namespace {

class PipelineRun : public std::enable_shared_from_this<PipelineRun> {
 public:
  PipelineRun(const Pipeline& pipeline, PipelineTensors inputs, std::span<const std::size_t> wanted,
              Request manner, PipelineCompletion done)
      : manner_(std::move(manner)),
        needed_(pipeline.tensors),
        awaited_(pipeline.tensors),
        tensors_(std::move(inputs)),
        done_(std::move(done)) {
    for (const std::size_t tensor : wanted) needed_[tensor] = true;
    for (const Pipeline::Stage& stage : pipeline.stages | std::views::reverse) {
      const auto is_needed = [&](const Pipeline::Link& link) { return needed_[link.tensor]; };
      if (std::ranges::none_of(stage.outputs, is_needed)) continue;
      for (const Pipeline::Link& input : stage.inputs) needed_[input.tensor] = true;
      for (const Pipeline::Link& output : stage.outputs) awaited_[output.tensor] = true;
      waiting_.push_back(&stage);
    }
    unfinished_ = waiting_.size();
  }

  // A failure of the first stages to be admitted is returned, and `done` is then not called.
  Result<RequestHandle> start() {
    if (const Status status = advance(); !status && end()) {
      return std::unexpected(status.error());
    }
    return RequestHandle(stop_);
  }

 private:
  struct Launch {
    ServableHandle model;
    Request request;
    std::vector<std::size_t> outputs;
  };

  [[nodiscard]] Launch prepare(const Pipeline::Stage& stage) const {
    Launch launch{stage.model, manner_};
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
    for (Launch& launch : take_ready()) WEIR_TRY(submit(std::move(launch)));
    return {};
  }

  Status submit(Launch launch) {
    if (stop_.stop_requested()) return fail(Code::cancelled, "the request was cancelled");
    if (auto& timeout = launch.request.timeout) {
      *timeout -= Clock::now() - arrival_;
      if (*timeout <= Duration()) {
        return fail(Code::timed_out, "the request's timeout expired between two steps");
      }
    }
    auto receive = [self = shared_from_this(), outputs = launch.outputs](Result<Reply> reply) {
      self->receive(outputs, std::move(reply));
    };
    WEIR_LET(RequestHandle handle,
             launch.model->submit(std::move(launch.request), std::move(receive)));
    // Outside the lock, since it cancels at once if the run has been stopped.
    std::list<Withdrawal> one;
    one.emplace_back(stop_.get_token(), std::bind_front(&RequestHandle::cancel, std::move(handle)));
    const std::scoped_lock lock(mutex_);
    withdrawals_.splice(withdrawals_.end(), one);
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
    if (const Status status = advance(); !status) finish(std::unexpected(status.error()));
  }

  // Stops whatever still runs. Only the first to call it gets the completion.
  PipelineCompletion end() {
    std::unique_lock lock(mutex_);
    waiting_.clear();
    PipelineCompletion done = std::exchange(done_, nullptr);
    const bool running = unfinished_ > 0;
    lock.unlock();
    if (running) stop_.request_stop();
    return done;
  }

  void finish(Result<PipelineTensors> outcome) {
    if (PipelineCompletion done = end()) done(std::move(outcome));
  }

  using Withdrawal = std::stop_callback<std::move_only_function<void()>>;

  const Request manner_;
  const Time arrival_ = Clock::now();
  std::vector<bool> needed_;
  std::stop_source stop_;

  std::mutex mutex_;
  std::vector<bool> awaited_;
  PipelineTensors tensors_;
  std::vector<const Pipeline::Stage*> waiting_;
  std::size_t unfinished_ = 0;
  PipelineCompletion done_;
  std::list<Withdrawal> withdrawals_;
};

}  // namespace

Result<RequestHandle> run_pipeline(const Pipeline& pipeline, PipelineTensors inputs,
                                   std::span<const std::size_t> wanted, Request manner,
                                   PipelineCompletion done) {
  return std::make_shared<PipelineRun>(pipeline, std::move(inputs), wanted, std::move(manner),
                                       std::move(done))
      ->start();
}

Value fitted(Value value, const Port& port, bool port_is_batched) {
  if (!value.lod.empty()) return value;
  return {value.tensor.reshaped(fitted(value.tensor.shape(), port, port_is_batched))};
}

}  // namespace weir

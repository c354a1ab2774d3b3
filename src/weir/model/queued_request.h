#pragma once

#include <atomic>
#include <cstdint>
#include <functional>
#include <list>
#include <map>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "weir/base/memory/budget.h"
#include "weir/batching/execute/execute.h"
#include "weir/model/request.h"

namespace weir {

class Dispatcher;
struct PendingLookups;

// Makes what is to be kept of one sample's outputs, on a worker, as soon as there are any. A long
// request then never holds all of its hidden states. The reply has that tensor for each sample.
using Postprocess = std::function<Tensor(std::int64_t sample, std::span<const Tensor> outputs)>;

// By output: the shapes that the flat outputs of one request are to be given.
using OutputShapes = std::map<std::string, Shape>;

// A request from when a model admits it until it is answered.
struct QueuedRequest final : Samples, Abortable, std::enable_shared_from_this<QueuedRequest> {
  QueuedRequest(Dispatcher& owner, const Request& request, Completion completion)
      : dispatcher(&owner),
        number(request.number),
        priority(request.priority.value_or(kNoPriority)),
        deadline(request.deadline),
        id(request.id),
        probe(request.probe),
        borrowed(request.borrowed),
        trace(request.trace),
        done(std::move(completion)) {}

  // The request that a slice of one of the dispatcher's batches is cut from.
  static QueuedRequest& of(const Slice& slice) {
    return static_cast<QueuedRequest&>(const_cast<Samples&>(*slice.request));
  }

  void abort(Error why) override;

  // For whoever retired it. Lets go of what `done` holds, even while an audit has the request.
  void complete(Result<Reply> outcome) { std::exchange(done, nullptr)(std::move(outcome)); }

  Dispatcher* const dispatcher;
  const RequestId number;  // These seven are as in Request.
  const Priority priority;
  const std::optional<Time> deadline;
  const std::string id;
  const bool probe;
  const bool borrowed;
  const Trace trace;
  Completion done;

  // The model sets these, and the samples, before it queues the jobs.
  std::list<Job> jobs;
  Time arrival;
  std::vector<std::size_t> outputs;
  std::optional<OutputShapes> translated;   // Set if its tensors follow the model's interface.
  std::shared_ptr<PendingLookups> lookups;  // What tables must put in the samples, if anything.
  Postprocess postprocess;
  memory::Charge input_memory{memory::Use::requests};
  std::atomic<bool> began = false;  // Only if it is traced.

  // The rest is the dispatcher's, and changes under its lock.
  std::atomic<bool> retired = false;  // It has been completed, or is about to be.
  std::int64_t taken = 0;
  std::int64_t answered = 0;
  Duration queued{};
  Timing timing;
  Result<Answer> answer;
  memory::Charge answer_memory{memory::Use::replies};
  std::size_t queued_bytes = 0;
};

}  // namespace weir

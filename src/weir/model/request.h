#pragma once

#include <any>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "weir/base/clock.h"
#include "weir/base/error.h"
#include "weir/base/trace.h"
#include "weir/batching/execute/admit.h"
#include "weir/model/parameters.h"

namespace weir {

// For the requests of one servable.
struct RequestDefaults {
  std::optional<Priority> priority;  // Of one that names none.
  std::optional<Duration> timeout;   // The longest that one may take.
};

struct Reply;

// Takes each reply of a decoupled model but the last. It is as a Completion, but may come just
// after that of a request that was aborted. Its failure ends the request.
using PartialReply = std::function<Status(Result<Reply>)>;

struct Request {
  std::vector<NamedValue> inputs;
  std::vector<std::string> outputs;  // In the order wanted. Empty for all of them.
  std::optional<Priority> priority;
  std::optional<Duration> timeout;  // From submit() to the reply.
  std::string id;                   // The client's own, by which a capture names it.
  bool probe = false;               // Asks that its batches be probed.
  Trace trace;

  // The caller may write to the memory of the inputs and the reply once it has the reply.
  bool borrowed = false;
  bool native = false;  // The tensors are as the runtime has them, whatever the settings declare.
  std::any task;        // What a task takes in place of tensors, which is a TaskRequest.

  std::optional<SequenceStep> sequence;
  ParameterList parameters;  // The client's own, for a script.
  PartialReply on_part;      // Empty unless the caller can take several replies.

  // Servable::submit() sets these. A deadline that is already there is an ensemble's.
  RequestId number = 0;
  std::optional<Time> deadline;
};

struct Reply {
  std::int64_t model_version = 0;
  std::vector<NamedValue> outputs;
  std::optional<std::string> aliased_model;  // The model's own name, if the request used another.
  std::any task;                             // What a task gives in place of tensors.
  std::int64_t samples = 0;
  ParameterList parameters;
  bool only_ends = false;  // It is no reply, but the end of a decoupled model's.
  std::optional<std::int64_t> earlier_version;  // That answered, since a sequence began there.

  [[nodiscard]] std::size_t bytes() const {
    std::size_t sum = 0;
    for (const NamedValue& output : outputs) sum += raw_size(output.value.tensor);
    return sum;
  }
};

// Called exactly once, on any thread, with no lock held. It must not block, and may throw only
// std::bad_alloc.
using Completion = std::move_only_function<void(Result<Reply>)>;

// A request that has been started.
class Abortable {
 public:
  virtual ~Abortable() = default;

  // Completes it with `why`, unless it has completed, and stops the work that only it needs.
  virtual void abort(Error why) = 0;
};

// Lets a caller withdraw a request. It may outlive the request and its servable.
class RequestHandle {
 public:
  RequestHandle(std::weak_ptr<const void> servable, std::weak_ptr<Abortable> request)
      : servable_(std::move(servable)), request_(std::move(request)) {}

  void abort(Error why) const {
    const auto servable = servable_.lock();
    if (const auto request = request_.lock(); servable && request) request->abort(std::move(why));
  }

  void cancel() const {
    if (request_.expired()) return;
    abort(catch_bad_alloc([] { return Error{Code::cancelled, "the request was cancelled"}; }));
  }

 private:
  std::weak_ptr<const void> servable_;
  std::weak_ptr<Abortable> request_;
};

}  // namespace weir

#pragma once

#include <google/protobuf/message.h>

#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <string_view>
#include <utility>
#include <vector>

#include "weir/base/error.h"
#include "weir/server/access.h"
#include "weir/server/request_record.h"
#include "weir/server/service.h"

// What a method sees of gRPC. Keys, statuses, limits and the log are dealt with beneath it.
namespace weir::rpc {

using Message = google::protobuf::Message;

// Past this, decoding or encoding takes tens of microseconds and moves to the pool.
inline constexpr std::size_t kInlineBytes = 32 << 10;

// One request that awaits its reply: a unary call, or one message of a stream. Thread-safe.
class Call {
 public:
  virtual ~Call() = default;

  // At most once, from the method's action.
  virtual Status read(Message& request) = 0;

  // One of these, at most once. A call that is dropped with neither fails as unavailable.
  virtual void respond(const Message& reply) = 0;
  virtual void refuse(const Error& error) = 0;

  // For Flow::stream, which a refusal would end: responds with a `reply` that tells of `error`.
  virtual void excuse(const Error& error, const Message& reply) = 0;

  // For Flow::updates: a reply that others may follow. It replaces one that has yet to be sent.
  virtual void update(const Message& reply) = 0;

  // For Flow::stream: a reply that is sent at once, out of the requests' order. It fails if the
  // client has left too much unread. A call that has sent its replies so ends with conclude().
  virtual Status interject(const Message& reply) = 0;
  virtual void conclude(const Status& outcome) = 0;

  // For a request that asks for more than its method does.
  [[nodiscard]] virtual Status allow(Role needed) const = 0;

  // Calls `action` if the client cancels, or its deadline passes, before the reply: at once, if
  // that has happened.
  virtual void on_cancel(std::move_only_function<void()> action) = 0;

  // Runs work that would hold up other calls on a pool.
  virtual void offload(std::move_only_function<void()> work) = 0;

  // A request counts against the budget for as long as the call lasts, or until release(), for one
  // that is handed on to something that counts it. hold() counts more, and fails past the budget.
  virtual Status hold(std::size_t bytes) = 0;
  virtual void release() = 0;

  // The same for the reply, before it is made. `bytes` replaces any earlier figure.
  virtual Status hold_reply(std::size_t bytes) = 0;

  // A stream reads no further request until this is called or the call ends, so that the steps of a
  // sequence reach their model in order.
  virtual void submitted() = 0;

  // May be changed until the request is handed to another thread.
  virtual RequestRecord& record() = 0;
};

enum class Flow : std::uint8_t {
  unary,
  stream,   // Any number of requests, each with one reply, in their order.
  updates,  // One request, and replies until either side leaves.
};

enum class Pace : std::uint8_t {
  quick,     // The action never blocks. With a small request it runs on one of gRPC's threads.
  blocking,  // It may wait for a disk, a network or a model to load, and runs on a pool for those.
};

struct Method {
  std::string_view name;  // "/package.Service/Method". Reflection finds the service by it.
  Role role;
  // Responds through the call, now or later, or else fails.
  std::function<Status(const std::shared_ptr<Call>&)> action;
  Pace pace = Pace::quick;
  Flow flow = Flow::unary;

  [[nodiscard]] std::string_view service() const { return name.substr(1, name.rfind('/') - 1); }
};

using Methods = std::vector<Method>;

// A method whose reply is what `answer` returns: Result<SomeMessage> answer(const Request&).
template <typename Request, typename Answer>
Method unary(std::string_view name, Role role, Answer answer, Pace pace = Pace::quick) {
  const auto action = [answer = std::move(answer)](const std::shared_ptr<Call>& call) -> Status {
    Request request;
    WEIR_TRY(call->read(request));
    WEIR_LET(const auto reply, answer(request));
    call->respond(reply);
    return {};
  };
  return {name, role, action, pace};
}

template <typename Request, typename Reply>
Method unary(std::string_view name, Role role, Service& service,
             Result<Reply> (*answer)(Service&, const Request&), Pace pace = Pace::quick) {
  return unary<Request>(name, role, std::bind_front(answer, std::ref(service)), pace);
}

}  // namespace weir::rpc

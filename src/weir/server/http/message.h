#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "weir/base/error.h"
#include "weir/tensor/tensor.h"

namespace weir::http {

// Says how much of a body is JSON, when binary tensors follow it.
inline constexpr std::string_view kJsonLengthHeader = "Inference-Header-Content-Length";

// The JSON parser reads ahead of its input, so bodies are allocated with this much to spare.
inline constexpr std::size_t kBodySlack = 64;

// Past these, decoding or encoding takes tens of microseconds and moves to the pool.
inline constexpr std::size_t kInlineBodyBytes = 32 << 10;
inline constexpr std::size_t kInlineElements = 512;

// For the budget: about the most that a number takes in JSON.
inline constexpr std::size_t kJsonNumberBytes = 20;

struct HttpRequest {
  std::string method;
  std::string target;
  std::string body;
  bool late = false;  // Its client connected after the server began to stop.

  // The headers that Weir reads. One that was not sent is empty.
  std::string accept_encoding;
  std::string api_key;
  std::string authorization;
  std::string content_encoding;
  std::string content_type;
  std::string host;
  std::string origin;
  std::string request_id;
  std::string traceparent;
  std::string tracestate;
  std::optional<std::string> json_length;
  bool forwarded = false;  // It has a header that proxies add.
};

struct Response {
  int status = 200;
  std::string body;
  std::string_view content_type = "application/json";  // Unless `binary` is set.
  // Binary tensors, sent after the JSON from where they lie. Set, even if empty, for a binary
  // reply.
  std::optional<std::vector<Tensor>> binary;
  std::string allow;  // The methods to list in a 405.
  std::string error;  // What the body says of a failure, for the log.
  std::string request_id;
  std::string model;  // If set, headers say that this answered, at `model_version`.
  std::int64_t model_version = 0;
  std::string_view headers;  // More lines, each led by CRLF. They must outlive the response.

  struct Compressed {
    std::string_view coding;
    std::size_t json_size;  // Before it was compressed.
  };
  std::optional<Compressed> compressed;  // If set, `body` holds the tensors too.

  [[nodiscard]] std::size_t size() const;
};

int status_of(Code code);

// {"error": message}
Response error_response(int status, std::string_view message);
Response error_response(const Error& error);
Response wrong_method(const HttpRequest& request, std::string allowed);

// One request that awaits its response. Thread-safe.
class Exchange {
 public:
  virtual ~Exchange() = default;

  // At most once. An exchange that is dropped without a response is answered with a 500.
  virtual void respond(Response&& response) = 0;

  // Calls `action` if the client leaves before the response: at once, if it already has.
  virtual void on_hangup(std::move_only_function<void()> action) = 0;

  // Runs work that would hold up other connections on a pool, unless the client has left by then.
  virtual void offload(std::move_only_function<void()> work) = 0;

  // A request counts against the budget until the response is sent, or until release(), for one
  // that is handed on to something that counts it. hold() counts more, and fails past the budget.
  virtual Status hold(std::size_t bytes) = 0;
  virtual void release() = 0;

  // The same for the response, before it is made. `bytes` replaces any earlier figure.
  virtual Status hold_reply(std::size_t bytes) = 0;

  // Runs `work` here if it is small, and otherwise offloads it. What every inference passes through
  // makes that choice by hand, so that small requests don't pay for moving into a closure.
  template <typename Work>
  void run(bool small, Work work) {
    small ? work() : offload(std::move(work));
  }
};

// Both are called on an I/O thread, which they must not block.
struct Handler {
  std::function<void(HttpRequest&&, const std::shared_ptr<Exchange>&)> answer;
  // For counting a request that was refused before its end. Empty if it has no route.
  std::function<std::string_view(const HttpRequest&)> route_of = [](auto&) { return ""; };
};

}  // namespace weir::http

#pragma once

#include <cstddef>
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

struct Request {
  std::string method;
  std::string target;
  std::string content_encoding;
  std::optional<std::string> json_length;
  std::string body;
};

struct Response {
  int status = 200;
  std::string json;
  // Binary tensors, sent after the JSON from where they lie. Set, even if empty, for a binary
  // reply.
  std::optional<std::vector<Tensor>> binary;
  std::string_view allow;  // The methods to list in a 405.
};

Status require_uncompressed(const Request& request);

int status_of(Code code);

// {"error": message}
Response error_response(int status, std::string_view message);
Response error_response(const Error& error);
Response wrong_method(const Request& request, std::string_view allowed);

// One request that awaits its response. Thread-safe.
class Exchange {
 public:
  virtual ~Exchange() = default;

  // At most once. An exchange that is dropped without a response is answered with a 500.
  virtual void respond(Response response) = 0;

  // Calls `action` if the client leaves before the response: at once, if it already has.
  virtual void on_hangup(std::move_only_function<void()> action) = 0;

  // Runs work that would hold up other connections on a pool, unless the client has left by then.
  virtual void offload(std::move_only_function<void()> work) = 0;

  // Runs `work` here if it is small, and otherwise offloads it.
  template <typename Work>
  void run(bool small, Work work) {
    small ? work() : offload(std::move(work));
  }
};

// Called on an I/O thread, which it must not block.
using Handler = std::function<void(Request, const std::shared_ptr<Exchange>&)>;

}  // namespace weir::http

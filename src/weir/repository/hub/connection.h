#pragma once

#include <chrono>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <stop_token>
#include <string>
#include <string_view>

#include "weir/base/error.h"
#include "weir/repository/hub/environment.h"

namespace weir::hub {

// Takes a body piece by piece, each with its place in the whole. An error ends the transfer.
using Sink = std::function<Status(std::int64_t offset, std::string_view bytes)>;

struct Reply {
  long status = 0;
  std::string error_code;  // The headers X-Error-Code and Link.
  std::string link;
  std::optional<std::chrono::seconds> wait;  // What Retry-After or RateLimit asks for.

  [[nodiscard]] bool ok() const { return status == 200 || status == 206; }
};

// HTTP to the endpoint, through libcurl, which is not touched until the first request.
class Connection {
 public:
  Connection(Environment environment, std::stop_token stop)
      : environment_(std::move(environment)), stop_(std::move(stop)) {}

  // Blocks, and follows redirects. `sink` gets the body of an ok() reply, from byte `from` or, if
  // the server does no ranges, from 0. A failure of the network is `unavailable`.
  Result<Reply> get(std::string_view path, std::int64_t from, const Sink& sink);

 private:
  Status open();

  Environment environment_;
  std::stop_token stop_;
  std::unique_ptr<void, void (*)(void*)> curl_{nullptr, nullptr};
};

}  // namespace weir::hub

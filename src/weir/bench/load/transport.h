#pragma once

#include <cstddef>
#include <memory>
#include <optional>
#include <string>

#include "weir/base/clock.h"
#include "weir/base/error.h"
#include "weir/bench/load/address.h"

namespace weir::loadgen {

inline constexpr std::size_t kMaxReplyBytes = std::size_t{1} << 30;

// The server to load, and how to speak to it.
struct Target {
  Address address;
  std::optional<std::string> model;  // Without one, bodies are posted to the address as it is.
  std::optional<std::string> version;
  std::optional<std::string> api_key;
  std::optional<std::string>
      authorities;    // Certificates to trust, in PEM, instead of the system's.
  bool json = false;  // Over HTTP, tensors as JSON instead of binary.
};

// A request, encoded before any load begins.
struct Message {
  std::string head;  // HTTP's request line and headers, or gRPC's method.
  std::string body;
};

// What comes back with a request's reply.
struct Tag {
  std::size_t sample = 0;  // Which of the messages it was.
  Time due;
};

struct Body {
  std::string bytes;
  std::optional<std::size_t> json_size;  // Where binary tensors begin, over HTTP.
};

struct Answer {
  Tag tag;
  Time arrived;
  Result<Body> body;  // A refusal is an error, with the server's own words.
};

// Carries any number of requests at once, for one thread. Destroying it drops those in flight.
class Transport {
 public:
  virtual ~Transport() = default;

  // Never blocks, and leads to exactly one answer. `message` must last until then.
  virtual void send(const Message& message, Tag tag) = 0;

  // The next answer, in order of arrival, or nothing once it is `until`.
  virtual std::optional<Answer> wait(Time until) = 0;

  [[nodiscard]] virtual Time now() const { return Clock::now(); }
};

// HTTP/1.1, with a connection for each request in flight. Fails if nothing listens there.
Result<std::unique_ptr<Transport>> connect_http(const Target& target);

// One channel, which connects with its first request.
Result<std::unique_ptr<Transport>> connect_grpc(const Target& target);

}  // namespace weir::loadgen

#pragma once

#include <cstdint>
#include <memory>
#include <string_view>
#include <variant>

#include "weir/base/clock.h"

namespace weir {

// One timed step of a request, as OpenTelemetry has it. It ends when it is destroyed, unless it has
// been ended. Thread-safe, and never blocks.
class Span {
 public:
  virtual ~Span() = default;

  virtual std::shared_ptr<Span> child(std::string_view name, Time start) = 0;
  virtual void set(std::string_view key, std::variant<std::string_view, std::int64_t> value) = 0;
  virtual void fail(std::string_view why) = 0;
  virtual void end(Time time) = 0;
};

// The span that a request is in. Null unless it is being traced.
using Trace = std::shared_ptr<Span>;

// The W3C headers by which a caller's trace goes on. Either may be empty.
struct TraceHeaders {
  std::string_view traceparent;
  std::string_view tracestate;
};

}  // namespace weir

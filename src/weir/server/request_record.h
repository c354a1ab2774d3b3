#pragma once

#include <functional>
#include <string>
#include <string_view>

#include "weir/base/clock.h"
#include "weir/base/error.h"
#include "weir/model/request.h"

namespace weir {

// One request as the log, the metrics and the traces see it, whatever its transport.
struct RequestRecord {
  // Starts a request's outermost span, unless it is not sampled.
  using Tracer = std::function<Trace(std::string_view name, Time arrival, TraceHeaders caller)>;
  static void trace_with(Tracer tracer);  // For the rest of the process's life.

  // `offered` is the client's x-request-id. An id is made up if that is empty or unfit for a log.
  RequestRecord(std::string_view transport_name, std::string_view route_name,
                std::string_view offered);

  std::string_view transport;  // These two must outlive the record.
  std::string_view route;
  bool named;  // By the client.
  std::string id;
  std::string model;
  Time arrival = Clock::now();
  Trace trace;

  // Does nothing unless there is a tracer. `method` is HTTP's.
  void begin_trace(std::string_view method, TraceHeaders caller);

  // Gives the log and a request one id: that of its body if it has one, and else x-request-id. It
  // also puts the request in the trace.
  void attach(Request& request);

  // Call it once, with the transport's own status and, for a failure, what the client was told.
  // Never blocks. `fault` is for failures that are the server's, which are always logged.
  void finish(int status, std::string_view error = {}, bool fault = false) const;
};

}  // namespace weir

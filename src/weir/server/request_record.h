#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "weir/base/clock.h"
#include "weir/base/error.h"

namespace weir {

// One request as the log sees it, whatever its transport.
struct RequestRecord {
  // `offered` is the client's x-request-id. An id is made up if that is empty or unfit for a log.
  RequestRecord(std::string_view transport_name, std::string_view route_name,
                std::string_view offered);

  std::string_view transport;  // These two must outlive the record.
  std::string_view route;
  std::string id;
  std::string model;
  Time arrival = Clock::now();

  // Takes the id that a request's body gives, if that is fit for a log.
  void rename(std::string_view offered);

  // Call it once, with the transport's own status and, for a failure, what the client was told.
  // Never blocks. `fault` is for failures that are the server's, which are always logged.
  void finish(int status, std::string_view error = {}, bool fault = false) const;
};

}  // namespace weir

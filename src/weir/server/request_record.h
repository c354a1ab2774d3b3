#pragma once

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
  bool named;  // By the client.
  std::string id;
  std::string model;
  Time arrival = Clock::now();

  // Gives the log and a request one id: that of its body if it has one, and else x-request-id.
  void share_id(std::string& body_id);

  // Call it once, with the transport's own status and, for a failure, what the client was told.
  // Never blocks. `fault` is for failures that are the server's, which are always logged.
  void finish(int status, std::string_view error = {}, bool fault = false) const;
};

}  // namespace weir

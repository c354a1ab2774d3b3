#pragma once

#include <stop_token>

#include "weir/base/clock.h"
#include "weir/base/error.h"

namespace weir::hub {

// The error of whatever a stop request ends.
std::unexpected<Error> stopped();

// Sleeps, unless or until a stop is requested.
Status pause(Duration duration, const std::stop_token& stop);

// Allows a few failures in a row of the kind that may pass.
class Retry {
 public:
  explicit Retry(std::stop_token stop) : stop_(std::move(stop)) {}

  // Waits until it is time for another attempt, or returns why there is to be none.
  Status after(const Error& failure);
  void note_progress() { failures_ = 0; }

 private:
  std::stop_token stop_;
  int failures_ = 0;
};

}  // namespace weir::hub

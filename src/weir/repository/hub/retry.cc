#include "weir/repository/hub/retry.h"

#include "weir/base/sleep.h"

namespace weir::hub {

std::unexpected<Error> stopped() { return fail(Code::cancelled, "the download was stopped"); }

Status pause(Duration duration, const std::stop_token& stop) {
  if (!sleep_unless_stopped(duration, stop)) return stopped();
  return {};
}

Status Retry::after(const Error& failure) {
  constexpr int kAttempts = 3;
  if (failure.code != Code::unavailable || ++failures_ == kAttempts) {
    return std::unexpected(failure);
  }
  return pause(std::chrono::milliseconds(200) * failures_ * failures_, stop_);
}

}  // namespace weir::hub

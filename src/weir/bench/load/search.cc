#include "weir/bench/load/search.h"

#include <cmath>
#include <utility>

namespace weir::loadgen {

void RateSearch::record(bool passed) {
  const auto tried = std::exchange(next_, std::nullopt);
  if (!tried) return;
  (passed ? highest_passed_ : lowest_failed_) = tried;
  if (!highest_passed_ || !lowest_failed_) {
    if (doublings_++ < kMaxDoublings) next_ = passed ? *tried * 2 : *tried / 2;
  } else if (*lowest_failed_ > *highest_passed_ * (1 + kPrecision)) {
    next_ = std::sqrt(*highest_passed_ * *lowest_failed_);
  }
}

}  // namespace weir::loadgen

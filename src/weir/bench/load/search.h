#pragma once

#include <optional>

namespace weir::loadgen {

// Finds the highest rate that passes a trial. It doubles or halves its first guess until one rate
// has passed and one has failed, then bisects.
class RateSearch {
 public:
  static constexpr double kPrecision = 0.05;
  static constexpr int kMaxDoublings = 5;  // Or halvings.

  explicit RateSearch(double first) : next_(first) {}

  // The rate to try, until the search is over.
  [[nodiscard]] std::optional<double> next() const { return next_; }
  void record(bool passed);  // The last rate to pass is the highest.

 private:
  std::optional<double> next_;
  std::optional<double> highest_passed_;
  std::optional<double> lowest_failed_;
  int doublings_ = 0;
};

}  // namespace weir::loadgen

#pragma once

#include <cstdint>
#include <random>
#include <string_view>

#include "weir/base/error.h"

namespace weir::loadgen {

// How long generated requests are.
class Lengths {
 public:
  static constexpr std::int64_t kMax = 1 << 24;

  // "N", "uniform:LEAST,MOST" or "lognormal:MU,SIGMA[,MOST]".
  static Result<Lengths> parse(std::string_view text);

  // At least 1.
  std::int64_t draw(std::mt19937_64& random) const;

 private:
  std::int64_t least_ = 1;
  std::int64_t most_ = kMax;
  double mu_ = 0;
  double sigma_ = 0;
  bool lognormal_ = false;
};

}  // namespace weir::loadgen

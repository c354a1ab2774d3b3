#pragma once

#include <weir/backend.h>

#include <cmath>
#include <cstdint>

#ifdef __CUDACC__
#define WEIR_ANYWHERE __host__ __device__
#else
#define WEIR_ANYWHERE
#endif

namespace weir::libtorch {

// The statistics of some of a tensor's elements. It is the kernel's arithmetic, and runs on the
// host too, where it is tested. It has no constructor, so that it can lie in shared memory.
struct Tally {
  static constexpr std::int64_t kNone = INT64_MAX;

  double min, max, sum, squares;  // Of the finite values.
  std::int64_t nan, pos_inf, neg_inf, zeros;
  std::int64_t first_nan, first_inf;

  WEIR_ANYWHERE static Tally empty() {
    return {HUGE_VAL, -HUGE_VAL, 0, 0, 0, 0, 0, 0, kNone, kNone};
  }

  WEIR_ANYWHERE void add(double value, std::int64_t index) {
    if (std::isfinite(value)) {
      add_finite(value, value, value, value * value, value == 0 ? 1 : 0);
    } else if (std::isnan(value)) {
      ++nan;
      first_nan = earlier(first_nan, index);
    } else {
      pos_inf += value > 0 ? 1 : 0;
      neg_inf += value < 0 ? 1 : 0;
      first_inf = earlier(first_inf, index);
    }
  }

  // Adds N neighbours that floats hold exactly, in floats, which is all that keeps up with the
  // memory. Their squares show whether that lost anything, and they are then added one by one.
  template <int N, typename T>
  WEIR_ANYWHERE void add_run(const T* values, std::int64_t first_index) {
    constexpr float kLeastExactSquares = 1e-24F;
    float low = INFINITY;
    float high = -INFINITY;
    float total = 0;
    float squared = 0;
    int zero_count = 0;
    for (int i = 0; i < N; ++i) {
      const auto value = static_cast<float>(values[i]);
      low = fminf(low, value);
      high = fmaxf(high, value);
      total += value;
      squared = fmaf(value, value, squared);
      zero_count += value == 0 ? 1 : 0;
    }
    if (std::isfinite(squared) && (squared >= kLeastExactSquares || zero_count == N)) {
      add_finite(low, high, total, squared, zero_count);
      return;
    }
    for (int i = 0; i < N; ++i) add(static_cast<float>(values[i]), first_index + i);
  }

  WEIR_ANYWHERE void merge(const Tally& other) {
    add_finite(other.min, other.max, other.sum, other.squares, other.zeros);
    nan += other.nan;
    pos_inf += other.pos_inf;
    neg_inf += other.neg_inf;
    first_nan = earlier(first_nan, other.first_nan);
    first_inf = earlier(first_inf, other.first_inf);
  }

  [[nodiscard]] WeirSummary summary(std::int64_t count) const {
    const auto finite = static_cast<double>(count - nan - pos_inf - neg_inf);
    const auto index = [](std::int64_t first) -> std::int64_t {
      return first == kNone ? static_cast<std::int64_t>(WEIR_UNKNOWN) : first;
    };
    return {sizeof(WeirSummary),
            min,
            max,
            sum / finite,
            std::sqrt(squares),
            nan,
            pos_inf,
            neg_inf,
            zeros,
            index(first_nan),
            index(first_inf)};
  }

 private:
  WEIR_ANYWHERE static std::int64_t earlier(std::int64_t a, std::int64_t b) {
    return a < b ? a : b;
  }

  WEIR_ANYWHERE void add_finite(double low, double high, double total, double squared,
                                std::int64_t zero_count) {
    min = fmin(min, low);
    max = fmax(max, high);
    sum += total;
    squares += squared;
    zeros += zero_count;
  }
};

}  // namespace weir::libtorch

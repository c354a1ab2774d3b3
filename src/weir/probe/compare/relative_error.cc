#include "weir/probe/compare/relative_error.h"

#include <cmath>
#include <limits>
#include <vector>

namespace weir::compare {
namespace {

// Six times the size that three quarters of the non-zero values are within, from an even sample.
// Normally distributed values do not reach it.
double outlier_threshold(const Tensor& array) {
  constexpr std::int64_t kSampled = 2048;
  const std::int64_t count = element_count(array.shape());
  std::vector<double> sizes;
  // An odd step, so that the sample does not follow one column of an even width.
  for (std::int64_t i = 0; i < count; i += (count / kSampled) | 1) {
    double value = 0;
    decode(array, i, {&value, 1});
    if (std::isnormal(value) && !both_masked(value, value)) sizes.push_back(std::abs(value));
  }
  if (sizes.empty()) return std::numeric_limits<double>::infinity();
  const auto quartile = sizes.begin() + ((std::ssize(sizes) - 1) * 3 / 4);
  std::ranges::nth_element(sizes, quartile);
  return 6 * *quartile;
}

struct Norms {
  long double gaps = 0;  // Wide enough for the square of any double.
  long double sizes = 0;

  void add(long double gap, long double size) {
    gaps += gap * gap;
    sizes += size * size;
  }

  // Where A is all zeros, anything else is wholly wrong.
  [[nodiscard]] double ratio() const {
    if (sizes == 0) return gaps == 0 ? 0 : 1;
    return static_cast<double>(std::sqrt(gaps / sizes));
  }
};

}  // namespace

bool both_masked(double a, double b) {
  // The first BERT adds -10,000, and later models the lowest number that their format has.
  const auto is_mask = [](double x) {
    return x <= -1e9 || std::abs(x + 1e4) < 100 || std::abs(x + 65504) < 100;
  };
  return a < -9900 && b < -9900 && is_mask(a) && is_mask(b);
}

double relative_error(const Tensor& a, const Tensor& b) {
  const double threshold = outlier_threshold(a);
  Norms plain;
  Norms evened;
  bool broken = false;
  for_each_pair(a, b, [&](std::int64_t, double x, double y) {
    if (x < -9900 && both_masked(x, y)) return;
    if (!std::isfinite(x) || !std::isfinite(y)) {
      broken = broken || (x != y && !(std::isnan(x) && std::isnan(y)));
      return;
    }
    const double size = std::max(std::abs(x), std::abs(y));
    const double weight = size > threshold ? threshold / size : 1;
    plain.add(x - y, x);
    // The further out a value lies, the less it says of the tensor's size.
    const double say = std::abs(x) > threshold ? std::sqrt(threshold / std::abs(x)) : 1;
    evened.add((x - y) * weight, x * weight * say);
  });
  if (broken) return std::numeric_limits<double>::infinity();
  return std::max(evened.ratio(), plain.ratio() / 10);
}

}  // namespace weir::compare

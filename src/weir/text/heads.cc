#include "weir/text/heads.h"

#include <algorithm>
#include <cmath>
#include <functional>
#include <numeric>

namespace weir {
namespace {

void divide(std::span<double> values, double divisor) {
  for (double& value : values) value /= divisor;
}

// Unlike std::max, it lets no NaN go unseen.
double greater_or_nan(double a, double b) { return std::isnan(a) || a > b ? a : b; }

}  // namespace

std::vector<double> pool(Pooling pooling, std::span<const double> tokens, std::size_t width,
                         std::size_t skipped) {
  const std::size_t count = tokens.size() / width;
  const auto row = [&](std::size_t index) { return tokens.subspan(index * width, width); };
  std::vector pooled(std::from_range, row(pooling == Pooling::last_token ? count - 1 : skipped));
  if (pooling == Pooling::cls || pooling == Pooling::last_token) return pooled;
  if (pooling == Pooling::max) {
    for (std::size_t i = skipped; i < count; ++i) {
      std::ranges::transform(pooled, row(i), pooled.begin(), greater_or_nan);
    }
    return pooled;
  }

  std::ranges::fill(pooled, 0);
  double total = 0;
  for (std::size_t i = skipped; i < count; ++i) {
    const double weight = pooling == Pooling::weighted_mean ? static_cast<double>(i + 1) : 1;
    std::ranges::transform(pooled, row(i), pooled.begin(),
                           [&](double sum, double value) { return sum + (weight * value); });
    total += weight;
  }
  divide(pooled, pooling == Pooling::mean_sqrt_len ? std::sqrt(total) : total);
  return pooled;
}

void normalize(std::span<double> vector) {
  const double squares = std::inner_product(vector.begin(), vector.end(), vector.begin(), 0.0);
  if (squares > 0) divide(vector, std::sqrt(squares));
}

void apply_sigmoid(std::span<double> logits) {
  for (double& logit : logits) logit = 1 / (1 + std::exp(-logit));
}

void apply_softmax(std::span<double> logits) {
  const double highest = std::ranges::fold_left(logits, -HUGE_VAL, greater_or_nan);
  for (double& logit : logits) logit = std::exp(logit - highest);
  divide(logits, std::reduce(logits.begin(), logits.end()));
}

std::vector<std::size_t> ranking(std::span<const float> scores) {
  std::vector<std::size_t> order(scores.size());
  std::ranges::iota(order, 0);
  std::ranges::stable_sort(order, std::greater(), [&](std::size_t i) { return scores[i]; });
  return order;
}

}  // namespace weir

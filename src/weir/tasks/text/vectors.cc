#include "weir/tasks/text/vectors.h"

#include <algorithm>
#include <cmath>
#include <functional>
#include <numeric>

#include "weir/tasks/text/rows.h"

namespace weir {
namespace {

void divide(std::span<float> values, double divisor) {
  for (float& value : values) value = static_cast<float>(value / divisor);
}

double sum_of(std::span<const float> values) {
  return std::accumulate(values.begin(), values.end(), 0.0);
}

}  // namespace

std::vector<float> pool(Pooling pooling, std::span<const float> tokens, std::size_t width,
                        std::size_t skipped) {
  const auto rows = tokens.subspan(skipped * width);
  if (pooling == Pooling::last_token) return {std::from_range, rows.last(width)};
  std::vector pooled(std::from_range, rows.first(width));
  if (pooling == Pooling::max) raise_to_rows(rows, pooled);
  if (pooling == Pooling::cls || pooling == Pooling::max) return pooled;

  std::vector<float> weights(rows.size() / width, 1);
  if (pooling == Pooling::weighted_mean) {
    for (float& weight : weights) weight = static_cast<float>(++skipped);
  }
  std::ranges::fill(pooled, 0);
  add_weighted_rows(rows, weights, pooled);
  const double total = sum_of(weights);
  divide(pooled, pooling == Pooling::mean_sqrt_len ? std::sqrt(total) : total);
  return pooled;
}

void normalize(std::span<float> vector) {
  double squares = 0;
  for (const double value : vector) squares += value * value;
  if (squares > 0) divide(vector, std::sqrt(squares));
}

void apply_sigmoid(std::span<float> logits) {
  for (float& logit : logits) logit = static_cast<float>(1 / (1 + std::exp(-double{logit})));
}

void apply_softmax(std::span<float> logits) {
  const float highest = std::ranges::max(logits);
  for (float& logit : logits) logit = std::exp(logit - highest);
  divide(logits, sum_of(logits));
}

std::vector<std::size_t> ranking(std::span<const float> scores) {
  std::vector<std::size_t> order(scores.size());
  std::ranges::iota(order, 0);
  std::ranges::stable_sort(order, std::greater(), [&](std::size_t i) { return scores[i]; });
  return order;
}

}  // namespace weir

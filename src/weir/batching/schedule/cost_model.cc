#include "weir/batching/schedule/cost_model.h"

#include <algorithm>
#include <bitset>
#include <optional>

namespace weir {
namespace {

constexpr std::size_t kTerms = 3;
using Vector = std::array<double, kTerms>;
using Matrix = std::array<Vector, kTerms>;

// The weight left to the past by each new execution: a memory of about 500 of them.
constexpr double kRetained = 0.998;

// Waking a worker and cutting a batch up cost about this, which no timing of the model shows.
constexpr double kDispatchSeconds = 20e-6;

// Solves the normal equations with only `used` terms. Fails if the data can't tell those apart,
// or wants one of them negative.
std::optional<Vector> solve(Matrix gram, Vector moments, std::bitset<kTerms> used) {
  const Matrix original = gram;
  for (std::size_t pivot = 0; pivot < kTerms; ++pivot) {
    if (!used[pivot]) continue;
    if (gram[pivot][pivot] <= 1e-6 * original[pivot][pivot]) return std::nullopt;
    for (std::size_t row = 0; row < kTerms; ++row) {
      if (row == pivot) continue;
      const double factor = gram[row][pivot] / gram[pivot][pivot];
      for (std::size_t i = 0; i < kTerms; ++i) gram[row][i] -= factor * gram[pivot][i];
      moments[row] -= factor * moments[pivot];
    }
  }
  Vector weights{};
  for (std::size_t i = 0; i < kTerms; ++i) weights[i] = used[i] ? moments[i] / gram[i][i] : 0;
  if (std::ranges::min(weights) < 0) return std::nullopt;
  return weights;
}

}  // namespace

void CostModel::observe(std::int64_t samples, std::int64_t elements, Duration elapsed) {
  const double seconds = to_seconds(elapsed) + kDispatchSeconds;
  const auto size = static_cast<double>(elements);
  const double total = static_cast<double>(samples) * size;
  const Vector terms = {1 / seconds, total / seconds, total * size / seconds};
  for (std::size_t i = 0; i < kTerms; ++i) {
    moments_[i] = (kRetained * moments_[i]) + terms[i];
    for (std::size_t j = 0; j < kTerms; ++j) {
      gram_[i][j] = (kRetained * gram_[i][j]) + (terms[i] * terms[j]);
    }
  }
}

Cost CostModel::fit() const {
  // With three terms, trying every subset is an exact non-negative fit. Simpler subsets come
  // first and keep ties.
  Vector best{};
  double best_explained = 0;
  for (const unsigned subset : {0b001U, 0b010U, 0b011U, 0b100U, 0b101U, 0b110U, 0b111U}) {
    const auto weights = solve(gram_, moments_, subset);
    if (!weights) continue;
    double explained = 0;
    for (std::size_t i = 0; i < kTerms; ++i) explained += (*weights)[i] * moments_[i];
    if (explained > best_explained * (1 + 1e-9)) {
      best = *weights;
      best_explained = explained;
    }
  }
  return {.overhead = std::max(best[0], kDispatchSeconds), .linear = best[1], .quadratic = best[2]};
}

}  // namespace weir

#include "weir/tables/accessor.h"

#include <algorithm>
#include <cmath>

#include "weir/tables/kernels.h"
#include "weir/tables/weights.h"

namespace weir::tables {
namespace {

class CtrAccessor final : public Accessor {
  // A stored row. A brief one ends before kVectorSquares. A push starts with the first two.
  enum Column : std::uint8_t {
    kShow,
    kClick,
    kDeltaScore,
    kUnseenDays,
    kWeightSquares,
    kWeight,
    kVectorSquares,
    kVector
  };
  static constexpr std::size_t kGradient = 2;

 public:
  explicit CtrAccessor(const Spec& spec)
      : Accessor({.pulled = spec.dim,
                  .pushed = kGradient + spec.dim,
                  .stored = spec.dim == 1 ? std::size_t{kVectorSquares} : kVector + spec.dim - 1,
                  .brief = kVectorSquares}),
        spec_(spec) {}

  [[nodiscard]] bool admits(std::span<const float> pushed, double draw) const override {
    return !pushed.empty() && draw < score(pushed);
  }

  void create(Key key, Row& row) const override {
    row.assign(layout().brief, 0);
    initialize(spec_, key, 0, std::span(row).subspan(kWeight));
  }

  void select(std::span<const float> row, std::span<float> pulled) const override {
    pulled[0] = row[kWeight];
    if (has_vector(row)) {
      std::ranges::copy(row.subspan(kVector), pulled.begin() + 1);
    } else {
      std::ranges::fill(pulled.subspan(1), 0);
    }
  }

  void merge(std::span<float> into, std::span<const float> pushed) const override {
    add_scaled(into, 1, pushed);
  }

  Status check(std::span<const float> pushed) const override {
    if (pushed[kShow] > 0 && pushed[kClick] >= 0 && pushed[kClick] <= pushed[kShow]) return {};
    return invalid("a push starts with shows above 0, and clicks from 0 to that; got {} and {}",
                   pushed[kShow], pushed[kClick]);
  }

  void update(Key key, Row& row, std::span<const float> pushed) const override {
    row[kShow] += pushed[kShow];
    row[kClick] += pushed[kClick];
    row[kDeltaScore] += score(pushed);
    row[kUnseenDays] = 0;
    step(std::span(row).subspan(kWeightSquares, 2), pushed.subspan(kGradient, 1), pushed[kShow]);
    if (has_vector(row)) {
      step(std::span(row).subspan(kVectorSquares), pushed.subspan(kGradient + 1), pushed[kShow]);
    } else if (spec_.dim > 1 && reaches(score(row), spec_.ctr.vector_score)) {
      // This push's gradient was taken at a vector of zeros, so it is not applied to the new one.
      row.resize(layout().stored);
      initialize(spec_, key, 1, std::span(row).subspan(kVector));
    }
  }

  void assign(Row& row, std::span<const float> pulled) const override {
    row.resize(layout().stored);
    row[kWeight] = pulled[0];
    if (has_vector(row)) std::ranges::copy(pulled.subspan(1), row.begin() + kVector);
    raise_score(row);
    row[kDeltaScore] = std::max(row[kDeltaScore], static_cast<float>(spec_.ctr.delta_score));
    row[kUnseenDays] = 0;
  }

  [[nodiscard]] bool shrink(std::span<float> row) const override {
    row[kShow] *= static_cast<float>(spec_.ctr.decay);
    row[kClick] *= static_cast<float>(spec_.ctr.decay);
    ++row[kUnseenDays];
    return reaches(score(row), spec_.ctr.delete_score) && row[kUnseenDays] <= spec_.ctr.delete_days;
  }

  [[nodiscard]] bool save(std::span<float> row, SaveMode mode) const override {
    if (mode == SaveMode::all) return true;
    const Ctr& ctr = spec_.ctr;
    if (!reaches(score(row), ctr.base_score) || row[kUnseenDays] > ctr.save_days) return false;
    if (mode == SaveMode::delta && !reaches(row[kDeltaScore], ctr.delta_score)) return false;
    row[kDeltaScore] = 0;
    return true;
  }

 private:
  static bool has_vector(std::span<const float> row) { return row.size() > kVectorSquares; }

  // In float, so that a score which prints as the threshold has reached it.
  static bool reaches(float score, double threshold) {
    return score >= static_cast<float>(threshold);
  }

  [[nodiscard]] float score(std::span<const float> counts) const {
    return static_cast<float>((spec_.ctr.show_weight * (counts[kShow] - counts[kClick])) +
                              (spec_.ctr.click_weight * counts[kClick]));
  }

  // Credits the row with enough shows to have earned a vector, be in a base, and outlast a shrink.
  void raise_score(std::span<float> row) const {
    constexpr double kRoundingMargin = 1.001;
    constexpr double kMostShows = 1e30;
    const Ctr& ctr = spec_.ctr;
    const double wanted = std::max(
        {ctr.vector_score, ctr.base_score, ctr.decay > 0 ? ctr.delete_score / ctr.decay : 0});
    const bool by_clicks = ctr.show_weight == 0;
    const double weight = by_clicks ? ctr.click_weight : ctr.show_weight;
    if (score(row) > wanted || weight == 0) return;
    const auto shows = static_cast<float>(
        std::min(((wanted * kRoundingMargin) - score(row)) / weight, kMostShows));
    row[kShow] += shows;
    if (by_clicks) row[kClick] += shows;
  }

  // AdaGrad on `part`, which is an accumulator and then weights.
  void step(std::span<float> part, std::span<const float> gradient, double shows) const {
    const double rate = spec_.learning_rate * std::sqrt(spec_.ctr.g0 / (spec_.ctr.g0 + part[0]));
    add_scaled(part.subspan(1), static_cast<float>(-rate / shows), gradient);
    keep_in_bounds(spec_, part.subspan(1));
    part[0] += static_cast<float>(mean_square(gradient) / (shows * shows));
  }

  Spec spec_;
};

}  // namespace

std::unique_ptr<const Accessor> make_ctr_accessor(const Spec& spec) {
  return std::make_unique<CtrAccessor>(spec);
}

}  // namespace weir::tables

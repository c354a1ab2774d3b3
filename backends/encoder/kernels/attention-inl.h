// Attention for a block of queries, a few keys at a time with a running softmax, so that it needs
// no memory that grows with the text. Each query has a lane of its own: nothing is summed across a
// vector, and keys and values are read where they lie. Highway includes it once for each
// instruction set.
#if defined(WEIR_ENCODER_ATTENTION_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef WEIR_ENCODER_ATTENTION_INL_H
#undef WEIR_ENCODER_ATTENTION_INL_H
#else
#define WEIR_ENCODER_ATTENTION_INL_H
#endif

#include <algorithm>
#include <cmath>
#include <limits>
#include <numbers>

#include "kernels.h"
#include "lanes-inl.h"

HWY_BEFORE_NAMESPACE();
namespace weir::encoder::HWY_NAMESPACE {

inline void transpose(Rows from, std::size_t rows, std::size_t columns, Rows to) {
  const hn::FixedTag<float, 4> d;
  const std::size_t whole_rows = rows / 4 * 4;
  const std::size_t whole_columns = columns / 4 * 4;
  for (std::size_t row = 0; row < whole_rows; row += 4) {
    for (std::size_t column = 0; column < whole_columns; column += 4) {
      const auto load = [&](std::size_t i)
                            WEIR_STEP { return hn::LoadU(d, from[row + i] + column); };
      const auto left_even = hn::InterleaveLower(d, load(0), load(2));
      const auto left_odd = hn::InterleaveLower(d, load(1), load(3));
      const auto right_even = hn::InterleaveUpper(d, load(0), load(2));
      const auto right_odd = hn::InterleaveUpper(d, load(1), load(3));
      hn::StoreU(hn::InterleaveLower(d, left_even, left_odd), d, to[column] + row);
      hn::StoreU(hn::InterleaveUpper(d, left_even, left_odd), d, to[column + 1] + row);
      hn::StoreU(hn::InterleaveLower(d, right_even, right_odd), d, to[column + 2] + row);
      hn::StoreU(hn::InterleaveUpper(d, right_even, right_odd), d, to[column + 3] + row);
    }
  }
  for (std::size_t row = 0; row < rows; ++row) {
    for (std::size_t column = row < whole_rows ? whole_columns : 0; column < columns; ++column) {
      to[column][row] = from[row][column];
    }
  }
}

// A matrix read one number at a time, whichever way it lies.
struct Scalars {
  const float* data;
  std::size_t row_stride;
  std::size_t term_stride;
};

// All of `Vectors` vectors of queries. Each matrix here has a line of them for each of its rows.
template <std::size_t Vectors>
class QueryLanes {
 public:
  static HWY_NOINLINE void attend(const AttentionBlock& block) { QueryLanes(block).run(); }

 private:
  static constexpr std::size_t kLine = Vectors * kLanes;
  using Line = std::array<FloatVec, Vectors>;

  explicit QueryLanes(const AttentionBlock& block)
      : block_(block),
        queries_(block.scratch),
        results_(queries_ + (block.depth * kLine)),
        scores_(results_ + (block.depth * kLine)) {}

  HWY_INLINE void run() {
    const std::size_t count = block_.query_places.size();
    // Spare lanes must hold nothing subnormal. Results start at zero.
    float* const unset = count == kLine ? results_ : queries_;
    std::fill(unset, scores_, 0.F);
    transpose(block_.queries, count, block_.depth, {queries_, kLine});
    std::ranges::copy(block_.query_places, places_.begin());
    unrolled<Vectors>([&](std::size_t v) WEIR_STEP {
      highest_[v] = splat(std::numeric_limits<float>::lowest());
      totals_[v] = splat(0);
    });

    // Blocks of keys start at fixed places, so a query's sums don't depend on the other queries.
    const auto [begin, end] = keys_in_reach();
    for (std::size_t first = begin; first < end; first = round_up(first + 1, kKeysAtOnce)) {
      take_keys(first, std::min(end, round_up(first + 1, kKeysAtOnce)) - first);
    }

    unrolled<Vectors>([&](std::size_t v) WEIR_STEP {
      const FloatVec inverse = hn::IfThenZeroElse(totals_[v] == splat(0), splat(1) / totals_[v]);
      for (std::size_t i = 0; i < block_.depth; ++i) {
        store(load(results_, i, v) * inverse, results_, i, v);
      }
    });
    transpose({results_, kLine}, block_.depth, count, block_.queries);
  }

  [[nodiscard]] std::pair<std::size_t, std::size_t> keys_in_reach() const {
    const auto keys = block_.key_places;
    if (!hides()) return {0, keys.size()};
    const auto [first, last] = std::ranges::minmax(block_.query_places);
    return {std::ranges::lower_bound(keys, first - reach_back()) - keys.begin(),
            std::ranges::upper_bound(keys, last + reach_ahead()) - keys.begin()};
  }

  HWY_INLINE void take_keys(std::size_t first, std::size_t count) {
    const std::size_t stride = block_.keys.stride;
    multiply<false>({block_.keys[first], stride, 1}, count, queries_, block_.depth, scores_);
    // From here on scores are exponents of 2.
    const FloatVec scale = splat(std::numbers::log2e_v<float> * block_.scale);
    if (block_.bias != nullptr || block_.added != nullptr || hides()) adjust(first, count);
    Line highest = highest_;
    for (std::size_t key = 0; key < count; ++key) {
      unrolled<Vectors>([&](std::size_t v)
                            WEIR_STEP { highest[v] = hn::Max(highest[v], load(scores_, key, v)); });
    }
    Line totals;
    unrolled<Vectors>([&](std::size_t v) WEIR_STEP {
      kept_[v] = exp2((highest_[v] - highest[v]) * scale);
      totals[v] = totals_[v] * kept_[v];
    });
    float* const scores = scores_;
    for (std::size_t key = 0; key < count; ++key) {
      unrolled<Vectors>([&](std::size_t v) WEIR_STEP {
        const FloatVec weight = exp2((load(scores, key, v) - highest[v]) * scale);
        store(weight, scores, key, v);
        totals[v] += weight;
      });
    }
    highest_ = highest;
    totals_ = totals;
    multiply<true>({block_.values[first], 1, block_.values.stride}, block_.depth, scores_, count,
                   results_);
  }

  [[nodiscard]] bool hides() const { return block_.window >= 0 || block_.causal; }
  [[nodiscard]] std::int32_t reach_back() const {
    return block_.window < 0 ? 1 << 30 : block_.window;
  }
  [[nodiscard]] std::int32_t reach_ahead() const { return block_.causal ? 0 : block_.window; }

  // Adds what positions add, and hides keys that are out of reach.
  void adjust(std::size_t first, std::size_t count) {
    const Ints d;
    const FloatVec unscale = splat(1 / block_.scale);
    for (std::size_t key = 0; key < count; ++key) {
      const IntVec place = hn::Set(d, block_.key_places[first + key]);
      unrolled<Vectors>([&](std::size_t v) WEIR_STEP {
        const IntVec distance = place - hn::LoadU(d, places_.data() + (v * kLanes));
        FloatVec score = load(scores_, key, v);
        if (block_.bias != nullptr) {
          const IntVec index =
              hn::Clamp(distance + hn::Set(d, kBiasReach), hn::Zero(d), hn::Set(d, 2 * kBiasReach));
          score = hn::MulAdd(hn::GatherIndex(Floats(), block_.bias - kBiasReach, index), unscale,
                             score);
        }
        if (block_.added != nullptr) {
          score +=
              hn::LoadU(Floats(), block_.added + ((first + key) * kWidestPanel) + (v * kLanes));
        }
        if (hides()) {
          const auto hidden = hn::RebindMask(
              Floats(),
              hn::Or(distance<hn::Set(d, -reach_back()), distance> hn::Set(d, reach_ahead())));
          score = hn::IfThenElse(hidden, splat(-std::numeric_limits<float>::infinity()), score);
        }
        store(score, scores_, key, v);
      });
    }
  }

  // out = left * right, or with `Resume`, that added to the share of `out` that is kept.
  template <bool Resume>
  HWY_INLINE void multiply(Scalars left, std::size_t rows, const float* right, std::size_t terms,
                           float* out) const {
    for_each_strip(rows, kTileRows, [&](std::size_t first, std::size_t count) WEIR_STEP {
      const Scalars strip{left.data + (first * left.row_stride), left.row_stride, left.term_stride};
      with_constant<kTileRows>(count, [&]<std::size_t Height>() WEIR_STEP {
        multiply_strip<Height>(strip, right, terms, Resume ? &kept_ : nullptr,
                               out + (first * kLine));
      });
    });
  }

  template <std::size_t Height>
  static HWY_NOINLINE void multiply_strip(Scalars left, const float* right, std::size_t terms,
                                          const Line* kept, float* out) {
    std::array<FloatVec, Height * Vectors> tile;
    unrolled<tile.size()>([&](std::size_t i) WEIR_STEP { tile[i] = splat(0); });
    if (kept != nullptr) {
      unrolled<tile.size()>([&](std::size_t i)
                                WEIR_STEP { tile[i] = load(out, 0, i) * (*kept)[i % Vectors]; });
    }
#pragma GCC unroll 2
    for (std::size_t term = 0; term < terms; ++term, left.data += left.term_stride) {
      Line line;
      unrolled<Vectors>([&](std::size_t v) WEIR_STEP { line[v] = load(right, term, v); });
      unrolled<Height>([&](std::size_t row) WEIR_STEP {
        const FloatVec factor = splat(left.data[row * left.row_stride]);
        unrolled<Vectors>([&](std::size_t v) WEIR_STEP {
          tile[(row * Vectors) + v] = hn::MulAdd(factor, line[v], tile[(row * Vectors) + v]);
        });
      });
    }
    unrolled<tile.size()>([&](std::size_t i) WEIR_STEP { store(tile[i], out, 0, i); });
  }

  static HWY_INLINE FloatVec load(const float* lines, std::size_t line, std::size_t v) {
    return hn::Load(Floats(), lines + (line * kLine) + (v * kLanes));
  }
  static HWY_INLINE void store(FloatVec values, float* lines, std::size_t line, std::size_t v) {
    hn::Store(values, Floats(), lines + (line * kLine) + (v * kLanes));
  }

  Line highest_;  // Of each query's scores so far.
  Line totals_;   // Of its weights, with the highest as 1.
  Line kept_;     // What the latest keys have made of the earlier ones' weights.
  std::array<std::int32_t, kLine> places_{};
  const AttentionBlock& block_;
  float* queries_;
  float* results_;
  float* scores_;
};

inline void attend(const AttentionBlock& block) {
  with_constant<kTileVectors>((block.query_places.size() + kLanes - 1) / kLanes,
                              [&]<std::size_t Vectors>()
                                  WEIR_STEP { QueryLanes<Vectors>::attend(block); });
}

}  // namespace weir::encoder::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif

// Matrix products, a tile of sums at a time. Highway includes it once for each instruction set.
#if defined(WEIR_ENCODER_PRODUCT_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef WEIR_ENCODER_PRODUCT_INL_H
#undef WEIR_ENCODER_PRODUCT_INL_H
#else
#define WEIR_ENCODER_PRODUCT_INL_H
#endif

#include <algorithm>
#include <cstring>

#include "kernels.h"
#include "lanes-inl.h"

HWY_BEFORE_NAMESPACE();
namespace weir::encoder::HWY_NAMESPACE {

// Some rows of an operand, and one panel.
struct Strip {
  const std::byte* rows;
  std::size_t stride;
  const std::int32_t* panel;
  std::size_t words;
  // The strips of one panel fetch the next between them: this one so many bytes for each word.
  const char* ahead;
  std::size_t ahead_step;
};

HWY_INLINE IntVec broadcast_word(const std::byte* word) {
  float bits = 0;
  std::memcpy(&bits, word, sizeof bits);
  return hn::BitCast(Ints(), splat(bits));
}

// Each of these adds to a sum the products of the terms in two words.
struct Fp32Step {
  static HWY_INLINE void add(IntVec& sum, IntVec a, IntVec b) {
    const Floats d;
    sum =
        hn::BitCast(Ints(), hn::MulAdd(hn::BitCast(d, a), hn::BitCast(d, b), hn::BitCast(d, sum)));
  }
};

using Shorts = hn::Repartition<std::int16_t, Ints>;

// sum += term. Left to itself, the compiler reorders and copies a tile's integer sums until they no
// longer fit in registers.
template <typename Vector>
HWY_INLINE void add_in_place(Vector& sum, Vector term) {
#if HWY_TARGET == HWY_AVX2 || HWY_TARGET == HWY_AVX3
  if constexpr (sizeof(hn::TFromV<Vector>) == 2) {
    asm volatile("vpaddw %1, %0, %0" : "+v"(sum.raw) : "v"(term.raw));
  } else {
    asm volatile("vpaddd %1, %0, %0" : "+v"(sum.raw) : "v"(term.raw));
  }
#else
  sum += term;
#endif
}

struct Int16Step {
  static HWY_INLINE void add(IntVec& sum, IntVec a, IntVec b) {
    add_in_place(
        sum, hn::WidenMulPairwiseAdd(Ints(), hn::BitCast(Shorts(), a), hn::BitCast(Shorts(), b)));
  }
};

// Sums `Height` rows, by the instruction of `Step`, into `sums`.
template <typename Step>
struct Tile {
  static constexpr std::size_t kRows = kTileRows;

  template <std::size_t Height>
  static HWY_NOINLINE void sum(const Strip& strip, std::int32_t* sums) {
    std::array<IntVec, Height * kTileVectors> tile;
    unrolled<tile.size()>([&](std::size_t i) WEIR_STEP { tile[i] = hn::Zero(Ints()); });
    const auto [rows, stride, panel, words, first_ahead, ahead_step] = strip;
    const char* ahead = first_ahead;
#pragma GCC unroll 2
    for (std::size_t word = 0; word < words; ++word, ahead += ahead_step) {
      __builtin_prefetch(ahead, 0, 2);
      std::array<IntVec, kTileVectors> weights;
      unrolled<kTileVectors>([&](std::size_t v) WEIR_STEP {
        weights[v] = hn::Load(Ints(), panel + (word * kPanel) + (v * kLanes));
      });
      unrolled<Height>([&](std::size_t row) WEIR_STEP {
        const IntVec terms = broadcast_word(rows + (row * stride) + (word * 4));
        unrolled<kTileVectors>([&](std::size_t v) WEIR_STEP {
          Step::add(tile[(row * kTileVectors) + v], terms, weights[v]);
        });
      });
    }
    unrolled<tile.size()>([&](std::size_t i)
                              WEIR_STEP { hn::Store(tile[i], Ints(), sums + (i * kLanes)); });
  }
};

// For Format::int8_grouped, whose panels have four lines of weights and then one of their scales.
struct GroupedTile {
  static constexpr std::size_t kRows = kTileRows;

  template <std::size_t Height>
  static HWY_NOINLINE void sum(const Strip& strip, std::int32_t* sums) {
    using Bytes = hn::Repartition<std::uint8_t, Ints>;
    using SignedBytes = hn::Repartition<std::int8_t, Ints>;
    std::fill_n(sums, Height * kPanel, 0);
    auto [rows, stride, panel, words, ahead, ahead_step] = strip;
    for (std::size_t left = words / 5; left > 0; --left, rows += 16, panel += 5 * kPanel) {
      const auto line = [&](std::size_t word, std::size_t v) WEIR_STEP {
        return hn::Load(Ints(), panel + (word * kPanel) + (v * kLanes));
      };
      std::array<hn::Vec<Shorts>, Height * kTileVectors> tile;
      unrolled<4>([&](std::size_t word) WEIR_STEP {
        __builtin_prefetch(ahead + (word * ahead_step * 5 / 4), 0, 2);
        std::array<IntVec, kTileVectors> weights;
        unrolled<kTileVectors>([&](std::size_t v) WEIR_STEP { weights[v] = line(word, v); });
        unrolled<Height>([&](std::size_t row) WEIR_STEP {
          const auto terms =
              hn::BitCast(Bytes(), broadcast_word(rows + (row * stride) + (word * 4)));
          unrolled<kTileVectors>([&](std::size_t v) WEIR_STEP {
            const auto pairs =
                hn::SatWidenMulPairwiseAdd(Shorts(), terms, hn::BitCast(SignedBytes(), weights[v]));
            auto& sum = tile[(row * kTileVectors) + v];
            if (word == 0) sum = pairs;
            if (word > 0) add_in_place(sum, pairs);
          });
        });
      });
      ahead += 5 * ahead_step;
      std::array<IntVec, kTileVectors> multipliers;
      unrolled<kTileVectors>([&](std::size_t v) WEIR_STEP { multipliers[v] = line(4, v); });
      unrolled<tile.size()>([&](std::size_t i) WEIR_STEP {
        const auto scales = hn::BitCast(Shorts(), multipliers[i % kTileVectors]);
        std::int32_t* const wide = sums + (i * kLanes);
        hn::Store(hn::WidenMulPairwiseAdd(Ints(), tile[i], scales) + hn::Load(Ints(), wide), Ints(),
                  wide);
      });
    }
  }
};

// Takes sums back to floats, adds the bias and the residual, and stores them.
template <bool Integer, bool Accumulate>
HWY_INLINE void store_sums(const Product& product, const std::int32_t* sums, std::size_t first_row,
                           std::size_t rows, std::size_t first_column) {
  const Floats d;
  const Panels& weights = product.weights;
  for (std::size_t column = first_column; column < first_column + kPanel; column += kLanes) {
    const FloatVec bias = hn::LoadU(d, weights.bias + column);
    const FloatVec scale = Integer ? hn::LoadU(d, weights.scales + column) : bias;
    const IntVec offset = Integer ? hn::LoadU(Ints(), weights.offsets + column) : hn::Zero(Ints());
    const float* const row_scales = Integer ? product.operand.scales + first_row : nullptr;
    const Rows out = product.out.from(first_row, column);
    for (std::size_t row = 0; row < rows; ++row) {
      const IntVec sum = hn::Load(Ints(), sums + (row * kPanel) + (column - first_column));
      const FloatVec value =
          Integer ? hn::MulAdd(hn::ConvertTo(d, sum - offset), scale * splat(row_scales[row]), bias)
                  : hn::BitCast(d, sum) + bias;
      hn::StoreU(Accumulate ? value + hn::LoadU(d, out[row]) : value, d, out[row]);
    }
  }
}

inline HWY_NOINLINE void finish_tile(const Product& product, const std::int32_t* sums,
                                     std::size_t first_row, std::size_t rows, std::size_t column) {
  if (is_integer(product.weights.format)) {
    product.accumulate ? store_sums<true, true>(product, sums, first_row, rows, column)
                       : store_sums<true, false>(product, sums, first_row, rows, column);
  } else {
    product.accumulate ? store_sums<false, true>(product, sums, first_row, rows, column)
                       : store_sums<false, false>(product, sums, first_row, rows, column);
  }
}

// A panel stays in the cache while every row passes over it, so each weight is fetched once.
template <std::size_t MostRows, typename Sum>
HWY_INLINE void for_each_tile(const Product& product, const Sum& sum) {
  constexpr std::size_t kCacheLine = 64;
  const std::size_t words = product.weights.words;
  const std::size_t strips = (product.rows + MostRows - 1) / MostRows;
  const std::size_t ahead_step = std::min(kCacheLine, ((kPanel * 4) + strips - 1) / strips);
  HWY_ALIGN_MAX std::array<std::int32_t, MostRows * kPanel> sums;
  for (std::size_t index = product.first_panel; index < product.end_panel; ++index) {
    const auto* panel =
        reinterpret_cast<const std::int32_t*>(product.weights.data) + (index * words * kPanel);
    const auto* ahead = reinterpret_cast<const char*>(panel + (words * kPanel));
    for_each_strip(product.rows, MostRows, [&](std::size_t first, std::size_t rows) WEIR_STEP {
      const Operand& operand = product.operand;
      for (std::size_t row = first; row < first + rows; ++row) {
        for (std::size_t column = 0; column < kPanel; column += kCacheLine / 4) {
          __builtin_prefetch(product.out[row] + (index * kPanel) + column, 1);
        }
      }
      sum(Strip{operand.data + (first * operand.stride), operand.stride, panel, words, ahead,
                ahead_step},
          rows, sums.data());
      finish_tile(product, sums.data(), first, rows, index * kPanel);
      ahead += words * ahead_step;
    });
  }
}

template <typename Tiles>
void multiply_by(const Product& product) {
  for_each_tile<Tiles::kRows>(
      product, [](const Strip& strip, std::size_t rows, std::int32_t* sums) WEIR_STEP {
        with_constant<Tiles::kRows>(rows, [&]<std::size_t Height>() WEIR_STEP {
          Tiles::template sum<Height>(strip, sums);
        });
      });
}

// With only the instructions of Highway's target.
inline void multiply(const Product& product) {
  const Format format = product.weights.format;
  if (format == Format::fp32) multiply_by<Tile<Fp32Step>>(product);
  if (format == Format::int16) multiply_by<Tile<Int16Step>>(product);
  if (format == Format::int8_grouped) multiply_by<GroupedTile>(product);
}

}  // namespace weir::encoder::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif

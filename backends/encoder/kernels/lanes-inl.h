// What the kernels of one instruction set share. Highway includes it once for each.
#if defined(WEIR_ENCODER_LANES_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef WEIR_ENCODER_LANES_INL_H
#undef WEIR_ENCODER_LANES_INL_H
#else
#define WEIR_ENCODER_LANES_INL_H
#endif

#include <hwy/highway.h>

#include <array>
#include <cstddef>
#include <utility>

HWY_BEFORE_NAMESPACE();
namespace weir::encoder::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;

using Floats = hn::ScalableTag<float>;
using Ints = hn::RebindToSigned<Floats>;
using FloatVec = hn::Vec<Floats>;
using IntVec = hn::Vec<Ints>;

inline constexpr std::size_t kLanes = hn::MaxLanes(Floats());

// A tile of sums takes 12 of AVX2's 16 registers, and 24 of AVX-512's 32.
inline constexpr std::size_t kTileRows = 6;
inline constexpr std::size_t kTileVectors = kLanes == 16 ? 4 : 2;
inline constexpr std::size_t kPanel = kTileVectors * kLanes;

HWY_INLINE FloatVec splat(float value) { return hn::Set(Floats(), value); }

// Calls `step(i)` for each i below Count, with no loop, so that arrays indexed by i are registers.
template <std::size_t Count, typename Step>
HWY_INLINE void unrolled(const Step& step) {
  [&]<std::size_t... I>(std::index_sequence<I...>) HWY_ATTR
      __attribute__((always_inline)) { (step(I), ...); }(std::make_index_sequence<Count>());
}

// For the lambdas of inner loops.
#undef WEIR_STEP
#define WEIR_STEP HWY_ATTR __attribute__((always_inline))

// Calls `use.operator()<count>()`, for a count from 1 to Most.
template <std::size_t Most, typename Use>
HWY_INLINE void with_constant(std::size_t count, const Use& use) {
  if constexpr (Most > 1) {
    if (count < Most) return with_constant<Most - 1>(count, use);
  }
  use.template operator()<Most>();
}

// Calls `visit(first, count)` for strips of at most `most` rows. They are as even as can be, since
// a strip of one or two would leave the multipliers waiting.
template <typename Visit>
HWY_INLINE void for_each_strip(std::size_t rows, std::size_t most, const Visit& visit) {
  std::size_t first = 0;
  for (std::size_t left = (rows + most - 1) / most; left > 0; --left) {
    const std::size_t count = rows - first > (left * (most - 1)) ? most : (rows - first) / left;
    visit(first, count);
    first += count;
  }
}

// A whole vector of a row, or the part of one that ends it. Lanes past the end read as zero.
template <bool Whole>
struct Part {
  std::size_t at;
  std::size_t count;

  HWY_INLINE FloatVec load(const float* row) const {
    return Whole ? hn::LoadU(Floats(), row + at) : hn::LoadN(Floats(), row + at, count);
  }
  HWY_INLINE void store(FloatVec values, float* row) const {
    Whole ? hn::StoreU(values, Floats(), row + at) : hn::StoreN(values, Floats(), row + at, count);
  }
  [[nodiscard]] HWY_INLINE FloatVec only_real(FloatVec values) const {
    return Whole ? values : hn::IfThenElseZero(hn::FirstN(Floats(), count), values);
  }
};

// Calls `visit(part, chain)` along a row. Sums kept by `chain` don't wait on one another.
inline constexpr std::size_t kChains = 4;
template <typename Visit>
HWY_INLINE void for_each_part(std::size_t width, const Visit& visit) {
  std::size_t at = 0;
  for (; at + (kChains * kLanes) <= width; at += kChains * kLanes) {
    unrolled<kChains>([&](std::size_t chain)
                          WEIR_STEP { visit(Part<true>{at + (chain * kLanes), kLanes}, chain); });
  }
  for (; at + kLanes <= width; at += kLanes) visit(Part<true>{at, kLanes}, 0);
  if (at < width) visit(Part<false>{at, width - at}, 0);
}

using Chains = std::array<FloatVec, kChains>;

HWY_INLINE Chains zero_chains() { return {splat(0), splat(0), splat(0), splat(0)}; }

HWY_INLINE float total(const Chains& sums) {
  return hn::ReduceSum(Floats(), (sums[0] + sums[1]) + (sums[2] + sums[3]));
}

// The coefficients start at the constant.
template <std::size_t Count>
HWY_INLINE FloatVec polynomial(FloatVec x, const std::array<float, Count>& coefficients) {
  FloatVec sum = splat(coefficients.back());
  unrolled<Count - 1>([&](std::size_t i) WEIR_STEP {
    sum = hn::MulAdd(sum, x, splat(coefficients[Count - 2 - i]));
  });
  return sum;
}

// Minimax fits of 2^x from -0.5 to 0.5, within 1e-7 and 1e-4 of it.
inline constexpr std::array kExp2 = {1.F,           0.693146978F,   0.24022242F,
                                     0.0555073376F, 0.00967151798F, 0.00132647423F};
inline constexpr std::array kCoarseExp2 = {1.F, 0.69328297F, 0.242211375F, 0.055008959F};

// 2^x, for x from -126 to 127, or NaN.
template <std::size_t Count>
HWY_INLINE FloatVec exp2_within_range(FloatVec x, const std::array<float, Count>& fit) {
  // Adding this rounds x to an integer, and leaves it in the low bits as a biased exponent.
  const FloatVec shifter = splat(0x1.8p23F + 127);
  const FloatVec shifted = x + shifter;
  const FloatVec power = hn::BitCast(Floats(), hn::ShiftLeft<23>(hn::BitCast(Ints(), shifted)));
  return polynomial(x - (shifted - shifter), fit) * power;
}

// 2^x for x up to 127. It is 0 long before it would be subnormal, which slows some CPUs a
// hundredfold.
HWY_INLINE FloatVec exp2(FloatVec x) {
  return hn::IfThenZeroElse(x < splat(-80), exp2_within_range(x, kExp2));
}

}  // namespace weir::encoder::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif

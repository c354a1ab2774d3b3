// Rows as the operands of narrow products. Highway includes it once for each instruction set.
#if defined(WEIR_ENCODER_QUANTIZE_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef WEIR_ENCODER_QUANTIZE_INL_H
#undef WEIR_ENCODER_QUANTIZE_INL_H
#else
#define WEIR_ENCODER_QUANTIZE_INL_H
#endif

#include <algorithm>
#include <cmath>

#include "kernels.h"
#include "lanes-inl.h"

HWY_BEFORE_NAMESPACE();
namespace weir::encoder::HWY_NAMESPACE {

// Mixes the channels of a block that are a multiple of 8 apart, so that nearly every step is
// between whole vectors.
template <typename Load>
HWY_INLINE void mix_block(const Load& load, float* out) {
  constexpr std::size_t kApart = 8;
  constexpr std::size_t kStride = std::max(kApart, kLanes);
  constexpr std::size_t kVectors = kDepthMultiple / kStride;
  for (std::size_t first = 0; first < kStride; first += kLanes) {
    std::array<FloatVec, kVectors> block;
    unrolled<kVectors>([&](std::size_t i) WEIR_STEP {
      block[i] = load(first + (i * kStride));
      if constexpr (kLanes > kApart) {
        const FloatVec signs = hn::IfThenElse(hn::FirstN(Floats(), kApart), splat(1), splat(-1));
        block[i] = hn::MulAdd(block[i], signs, hn::ConcatLowerUpper(Floats(), block[i], block[i]));
      }
    });
    unrolled<std::countr_zero(kVectors)>([&](std::size_t level) WEIR_STEP {
      const std::size_t apart = std::size_t{1} << level;
      unrolled<kVectors>([&](std::size_t i) WEIR_STEP {
        if ((i & apart) != 0) return;
        const FloatVec difference = block[i] - block[i | apart];
        block[i] += block[i | apart];
        block[i | apart] = difference;
      });
    });
    unrolled<kVectors>([&](std::size_t i) WEIR_STEP {
      hn::StoreU(block[i], Floats(), out + first + (i * kStride));
    });
  }
}

inline void smooth(const float* row, const float* factors, std::size_t width, float* out) {
  const Floats d;
  std::size_t at = 0;
  for (; at + kDepthMultiple <= width; at += kDepthMultiple) {
    mix_block([&](std::size_t i)
                  WEIR_STEP { return hn::LoadU(d, row + at + i) * hn::LoadU(d, factors + at + i); },
              out + at);
  }
  if (at == width) return;
  for (std::size_t i = at; i < at + kDepthMultiple; ++i) {
    out[i] = i < width ? row[i] * factors[i] : 0;
  }
  mix_block([&](std::size_t i) WEIR_STEP { return hn::LoadU(d, out + at + i); }, out + at);
}

// What one step of the integers stands for. It is not finite if some value is not, which carries a
// NaN through the product.
inline float step_for(Format format, const float* row, std::size_t depth) {
  Chains largest = zero_chains();
  Chains squares = zero_chains();
  for_each_part(depth, [&](auto part, std::size_t chain) WEIR_STEP {
    const FloatVec values = part.load(row);
    largest[chain] = hn::Max(largest[chain], hn::Abs(values));
    squares[chain] = hn::MulAdd(values, values, squares[chain]);
  });
  const float most = hn::ReduceMax(
      Floats(), hn::Max(hn::Max(largest[0], largest[1]), hn::Max(largest[2], largest[3])));
  const float length = std::sqrt(total(squares));
  if (!std::isfinite(length)) return length;
  // Two rows of at most this length, rounding included, have a dot product that fits in 32 bits.
  constexpr float kLongest = 46'000;
  const float step =
      format == Format::int16 ? std::max(length / kLongest, most / 32'767) : most / 127;
  return std::max(step, 1e-20F);
}

inline float convert(Format format, const float* row, std::size_t width, std::byte* out) {
  const std::size_t depth = round_up(width, kDepthMultiple);
  if (format == Format::bf16) {
    const hn::Rebind<hwy::bfloat16_t, Floats> narrow;
    for (std::size_t at = 0; at < depth; at += kLanes) {
      const FloatVec values = hn::LoadN(Floats(), row + at, width - std::min(at, width));
      hn::StoreU(hn::DemoteTo(narrow, values), narrow,
                 reinterpret_cast<hwy::bfloat16_t*>(out) + at);
    }
    return 1;
  }
  const float step = step_for(format, row, depth);
  const FloatVec inverse = splat(1 / step);
  const hn::Repartition<std::int16_t, Ints> shorts;
  const auto rounded = [&](std::size_t at) WEIR_STEP {
    // Adding this leaves the nearest integer in the low bits.
    const FloatVec shifter = splat(0x1.8p23F);
    const auto one = [&](std::size_t from) WEIR_STEP {
      return hn::BitCast(Ints(), hn::MulAdd(hn::LoadU(Floats(), row + from), inverse, shifter)) -
             hn::BitCast(Ints(), shifter);
    };
    return hn::OrderedDemote2To(shorts, one(at), one(at + kLanes));
  };
  if (format == Format::int16) {
    for (std::size_t at = 0; at < depth; at += 2 * kLanes) {
      hn::StoreU(rounded(at), shorts, reinterpret_cast<std::int16_t*>(out) + at);
    }
    return step;
  }
  // The instructions take unsigned bytes on this side, so 128 stands for zero.
  const hn::Repartition<std::int8_t, Ints> bytes;
  for (std::size_t at = 0; at < depth; at += 4 * kLanes) {
    const auto values = hn::OrderedDemote2To(bytes, rounded(at), rounded(at + (2 * kLanes)));
    hn::StoreU(values ^ hn::SignBit(bytes), bytes, reinterpret_cast<std::int8_t*>(out) + at);
  }
  return step;
}

}  // namespace weir::encoder::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif

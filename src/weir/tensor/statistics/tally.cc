#include "weir/tensor/statistics/tally.h"

#include <algorithm>
#include <cmath>

#include "weir/base/instruction_sets.h"
#include "weir/tensor/narrow.h"

// Highway includes this file again for each instruction set.
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "weir/tensor/statistics/tally.cc"
#include <hwy/cache_control.h>
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace weir::HWY_NAMESPACE {
namespace {

namespace hn = hwy::HWY_NAMESPACE;

constexpr hn::ScalableTag<double> kDoubles;
using Doubles = hn::Vec<decltype(kDoubles)>;

// The hardware's own prefetch falls behind a loop with this much to do.
constexpr std::size_t kPrefetchBytes = 2048;

template <typename Mask>
std::int64_t count_true(Mask mask) {
  return static_cast<std::int64_t>(hn::CountTrue(kDoubles, mask));
}

// Scaling by a power of two is exact, and keeps squares from overflowing or vanishing.
void add_sums(std::span<const double> values, Tally& tally) {
  const int exponent = std::ilogb(std::max(-tally.min, tally.max));
  const double scale = std::ldexp(1.0, -std::clamp(exponent, -1000, 1000));
  Doubles sum = hn::Zero(kDoubles);
  Doubles squares = hn::Zero(kDoubles);
  for (std::size_t i = 0; i < values.size(); i += hn::Lanes(kDoubles)) {
    const Doubles x = hn::LoadN(kDoubles, &values[i], values.size() - i);
    const Doubles scaled =
        hn::Mul(hn::IfThenElseZero(hn::IsFinite(x), x), hn::Set(kDoubles, scale));
    sum = hn::Add(sum, scaled);
    squares = hn::MulAdd(scaled, scaled, squares);
  }
  const long double unscale = 1 / scale;
  tally.sum = hn::ReduceSum(kDoubles, sum) * unscale;
  tally.squares = hn::ReduceSum(kDoubles, squares) * unscale * unscale;
}

Tally tally_doubles(std::span<const double> values) {
  const Doubles inf = hn::Inf(kDoubles);
  Doubles min = inf;
  Doubles max = hn::Neg(inf);
  std::int64_t finite = 0;
  Tally tally;
  for (std::size_t i = 0; i < values.size(); i += hn::Lanes(kDoubles)) {
    const Doubles x = hn::LoadNOr(hn::NaN(kDoubles), kDoubles, &values[i], values.size() - i);
    const auto is_finite = hn::Lt(hn::Abs(x), inf);
    min = hn::Min(min, hn::IfThenElse(is_finite, x, inf));
    max = hn::Max(max, hn::IfThenElse(is_finite, x, hn::Neg(inf)));
    finite += count_true(is_finite);
    tally.pos_inf += count_true(hn::Eq(x, inf));
    tally.neg_inf += count_true(hn::Eq(x, hn::Neg(inf)));
    tally.zeros += count_true(hn::Eq(x, hn::Zero(kDoubles)));
  }
  tally.nan = std::ssize(values) - finite - tally.pos_inf - tally.neg_inf;
  tally.min = hn::ReduceMin(kDoubles, min);
  tally.max = hn::ReduceMax(kDoubles, max);
  if (finite > tally.zeros) add_sums(values, tally);
  return tally;
}

template <typename Tag>
hn::Vec<Tag> load_unaligned(Tag tag, const std::byte* from) {
  const hn::Repartition<std::uint8_t, Tag> bytes;
  return hn::BitCast(tag, hn::LoadU(bytes, reinterpret_cast<const std::uint8_t*>(from)));
}

// Two vectors' worth of values, in no particular order.
template <typename Stored>
void load_doubles(const std::byte* from, Doubles& first, Doubles& second) {
  const hn::Rebind<float, decltype(kDoubles)> floats;
  if constexpr (std::is_same_v<Stored, hwy::bfloat16_t>) {
    // A bfloat16 is the upper half of a float, so a pair parts with no shuffle.
    const hn::RebindToUnsigned<decltype(floats)> words;
    const auto pairs = load_unaligned(words, from);
    const auto upper = hn::And(pairs, hn::Set(words, 0xFFFF0000U));
    first = hn::PromoteTo(kDoubles, hn::BitCast(floats, hn::ShiftLeft<16>(pairs)));
    second = hn::PromoteTo(kDoubles, hn::BitCast(floats, upper));
  } else {
    const auto load = [&](const std::byte* at) HWY_ATTR {
      const auto stored = load_unaligned(hn::Rebind<Stored, decltype(kDoubles)>(), at);
      if constexpr (std::is_same_v<Stored, float>) {
        return hn::PromoteTo(kDoubles, stored);
      } else {
        return hn::PromoteTo(kDoubles, hn::PromoteTo(floats, stored));
      }
    };
    first = load(from);
    second = load(from + (hn::Lanes(kDoubles) * sizeof(Stored)));
  }
}

// The extremes and zeros of floats, found from their bits, so that 16-bit ones need no widening.
template <typename Stored>
struct Extremes {
  static constexpr hn::ScalableTag<hwy::MakeUnsigned<Stored>> kBits{};
  static constexpr hn::ScalableTag<hwy::MakeSigned<Stored>> kSigned{};
  using Bits = hn::Vec<decltype(kBits)>;

  Bits lowest;
  Bits highest = lowest;
  hn::Vec<decltype(kSigned)> highest_signed = hn::BitCast(kSigned, lowest);
  Bits zeros = hn::Zero(kBits);

  void add(Bits bits) {
    lowest = hn::Min(lowest, bits);
    highest = hn::Max(highest, bits);
    highest_signed = hn::Max(highest_signed, hn::BitCast(kSigned, bits));
    // Doubling drops the sign, and a true comparison is -1.
    zeros = hn::Sub(zeros, hn::VecFromMask(kBits, hn::Eq(hn::Add(bits, bits), hn::Zero(kBits))));
  }

  // Bits order by magnitude, with negatives above positives unless they are read as signed. When
  // all values have one sign, the lowest bits are the extreme that is nearer zero.
  // NaN and Inf have the largest magnitudes, and so can't hide.
  [[nodiscard]] std::optional<Tally> if_finite() const {
    const double nearest = value_of(hn::ReduceMin(kBits, lowest));
    const double negative = value_of(hn::ReduceMax(kBits, highest));
    const double positive = value_of(hn::ReduceMax(kSigned, highest_signed));
    if (!std::isfinite(negative) || !std::isfinite(positive)) return std::nullopt;
    return Tally{.min = std::min(nearest, negative),
                 .max = std::max(nearest, positive),
                 .zeros = hn::ReduceSum(kBits, zeros)};
  }

  static double value_of(hwy::MakeUnsigned<Stored> bits) {
    if constexpr (std::is_same_v<Stored, float>) {
      return std::bit_cast<float>(bits);
    } else {
      return std::is_same_v<Stored, hwy::float16_t> ? from_float16(bits) : from_bfloat16(bits);
    }
  }
};

// In double, no float's square overflows or vanishes, and a sum that cancels keeps its digits.
template <typename Stored>
std::optional<Tally> tally_as(const Tensor& array, std::int64_t begin, std::int64_t count) {
  const auto bytes = array.bytes().subspan(begin * sizeof(Stored), count * sizeof(Stored));
  const std::size_t quarter = hn::Lanes(kDoubles) * sizeof(Stored);
  constexpr auto kBits = Extremes<Stored>::kBits;
  Extremes<Stored> extremes{load_unaligned(kBits, bytes.data())};
  Doubles sum = hn::Zero(kDoubles);
  Doubles squares = hn::Zero(kDoubles);
  for (std::size_t i = 0; i < bytes.size(); i += 4 * quarter) {
    const std::byte* from = &bytes[i];
    hwy::Prefetch(from + kPrefetchBytes);
    extremes.add(load_unaligned(kBits, from));
    if constexpr (sizeof(Stored) == 4) extremes.add(load_unaligned(kBits, from + (2 * quarter)));
    // Four at a time, so that a turn of the loop waits on only one addition from the last.
    Doubles a;
    Doubles b;
    Doubles c;
    Doubles d;
    load_doubles<Stored>(from, a, b);
    load_doubles<Stored>(from + (2 * quarter), c, d);
    sum = hn::Add(sum, hn::Add(hn::Add(a, b), hn::Add(c, d)));
    squares = hn::Add(hn::MulAdd(a, a, hn::MulAdd(b, b, hn::MulAdd(c, c, hn::Mul(d, d)))), squares);
  }
  auto tally = extremes.if_finite();
  if (!tally) return std::nullopt;
  tally->sum = hn::ReduceSum(kDoubles, sum);
  tally->squares = hn::ReduceSum(kDoubles, squares);
  return tally;
}

std::optional<Tally> tally_finite(const Tensor& array, std::int64_t begin, std::int64_t count) {
  if (array.dtype() == DType::fp32) return tally_as<float>(array, begin, count);
  if (array.dtype() == DType::fp16) return tally_as<hwy::float16_t>(array, begin, count);
  if (array.dtype() == DType::bf16) return tally_as<hwy::bfloat16_t>(array, begin, count);
  return std::nullopt;
}

}  // namespace
}  // namespace weir::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace weir {

HWY_EXPORT(tally_doubles);
HWY_EXPORT(tally_finite);

Tally tally_doubles(std::span<const double> values) {
  return HWY_DYNAMIC_DISPATCH(tally_doubles)(values);
}

std::optional<Tally> tally_finite(const Tensor& array, std::int64_t begin, std::int64_t count) {
  return HWY_DYNAMIC_DISPATCH(tally_finite)(array, begin, count);
}

}  // namespace weir
#endif

#include "weir/numeric/tally.h"

#include <algorithm>
#include <cmath>

#include "weir/numeric/instruction_sets.h"

// Highway includes this file again for each instruction set.
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "weir/numeric/tally.cc"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace weir::HWY_NAMESPACE {
namespace {

namespace hn = hwy::HWY_NAMESPACE;

constexpr hn::ScalableTag<float> kFloats;
constexpr hn::ScalableTag<double> kDoubles;
using Floats = hn::Vec<decltype(kFloats)>;
using Doubles = hn::Vec<decltype(kDoubles)>;

template <typename Mask>
std::int64_t count_true(Mask mask) {
  return static_cast<std::int64_t>(hn::CountTrue(kDoubles, mask));
}

// Scaling by a power of two is exact, and keeps squares from overflowing or vanishing.
void add_sums(std::span<const double> values, Tally& tally) {
  const int exponent = std::ilogb(std::max(-tally.min, tally.max));
  const double scale = std::ldexp(1.0, -std::clamp(exponent, -1000, 1000));
  Doubles sum = hn::Zero(kDoubles);
  Doubles squares = sum;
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

template <typename Stored>
Floats load(const std::byte* from) {
  const hn::Rebind<Stored, decltype(kFloats)> stored;
  const hn::Repartition<std::uint8_t, decltype(stored)> bytes;
  const auto x = hn::BitCast(stored, hn::LoadU(bytes, reinterpret_cast<const std::uint8_t*>(from)));
  if constexpr (std::is_same_v<Stored, float>) {
    return x;
  } else {
    return hn::PromoteTo(kFloats, x);
  }
}

template <typename Stored>
std::optional<Tally> tally_as(const Array& array, std::int64_t begin, std::int64_t count) {
  const auto bytes = array.bytes.subspan(begin * sizeof(Stored), count * sizeof(Stored));
  const hn::RebindToSigned<decltype(kFloats)> counts;
  Floats min = hn::Inf(kFloats);
  Floats max = hn::Neg(min);
  auto zeros = hn::Zero(counts);
  Doubles sum0 = hn::Zero(kDoubles), sum1 = sum0, squares0 = sum0, squares1 = sum0;
  for (std::size_t i = 0; i < bytes.size(); i += hn::Lanes(kFloats) * sizeof(Stored)) {
    const Floats x = load<Stored>(&bytes[i]);
    min = hn::Min(min, x);
    max = hn::Max(max, x);
    zeros = hn::Sub(zeros,
                    hn::VecFromMask(counts, hn::RebindMask(counts, hn::Eq(x, hn::Zero(kFloats)))));
    const Doubles low = hn::PromoteLowerTo(kDoubles, x);
    const Doubles high = hn::PromoteUpperTo(kDoubles, x);
    sum0 = hn::Add(sum0, low);
    sum1 = hn::Add(sum1, high);
    squares0 = hn::MulAdd(low, low, squares0);
    squares1 = hn::MulAdd(high, high, squares1);
  }
  const double squares = hn::ReduceSum(kDoubles, hn::Add(squares0, squares1));
  if (!std::isfinite(squares)) return std::nullopt;
  return Tally{.min = hn::ReduceMin(kFloats, min),
               .max = hn::ReduceMax(kFloats, max),
               .sum = hn::ReduceSum(kDoubles, hn::Add(sum0, sum1)),
               .squares = squares,
               .zeros = hn::ReduceSum(counts, zeros)};
}

std::optional<Tally> tally_finite(const Array& array, std::int64_t begin, std::int64_t count) {
  if (array.element == Element::float32) return tally_as<float>(array, begin, count);
  if (array.element == Element::bfloat16) return tally_as<hwy::bfloat16_t>(array, begin, count);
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

std::optional<Tally> tally_finite(const Array& array, std::int64_t begin, std::int64_t count) {
  return HWY_DYNAMIC_DISPATCH(tally_finite)(array, begin, count);
}

}  // namespace weir
#endif

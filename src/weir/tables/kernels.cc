#include "weir/tables/kernels.h"

#include <cstddef>

#include "weir/base/instruction_sets.h"

// Highway includes this file again for each instruction set.
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "weir/tables/kernels.cc"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace weir::tables::HWY_NAMESPACE {
namespace {

namespace hn = hwy::HWY_NAMESPACE;

// Calls step(tag, index) for whole vectors, and then for single lanes.
template <typename Step>
HWY_INLINE void for_each_vector(std::size_t count, Step step) {
  const hn::ScalableTag<float> wide;
  std::size_t i = 0;
  for (; i + hn::Lanes(wide) <= count; i += hn::Lanes(wide)) step(wide, i);
  for (; i < count; ++i) step(hn::CappedTag<float, 1>(), i);
}

void add_scaled(float* into, float scale, const float* from, std::size_t count) {
  for_each_vector(count, [=](auto tag, std::size_t i) HWY_ATTR {
    const auto sum =
        hn::MulAdd(hn::Set(tag, scale), hn::LoadU(tag, from + i), hn::LoadU(tag, into + i));
    hn::StoreU(sum, tag, into + i);
  });
}

void clamp(float* values, std::size_t count, float least, float most) {
  for_each_vector(count, [=](auto tag, std::size_t i) HWY_ATTR {
    const auto x = hn::LoadU(tag, values + i);
    // A NaN stays one, so that it is noticed.
    const auto within = hn::Clamp(x, hn::Set(tag, least), hn::Set(tag, most));
    hn::StoreU(hn::IfThenElse(hn::IsNaN(x), x, within), tag, values + i);
  });
}

bool all_finite(const float* values, std::size_t count) {
  bool finite = true;
  for_each_vector(count, [&](auto tag, std::size_t i) HWY_ATTR {
    finite &= hn::AllTrue(tag, hn::IsFinite(hn::LoadU(tag, values + i)));
  });
  return finite;
}

double sum_squares(const float* values, std::size_t count) {
  double sum = 0;
  for_each_vector(count, [&](auto tag, std::size_t i) HWY_ATTR {
    const auto x = hn::LoadU(tag, values + i);
    sum += hn::ReduceSum(tag, hn::Mul(x, x));
  });
  return sum;
}

void adagrad_step(float* weights, float* squares, const float* gradient, std::size_t count,
                  float rate, float epsilon) {
  for_each_vector(count, [=](auto tag, std::size_t i) HWY_ATTR {
    const auto g = hn::LoadU(tag, gradient + i);
    const auto sum = hn::MulAdd(g, g, hn::LoadU(tag, squares + i));
    const auto move = hn::Div(g, hn::Add(hn::Sqrt(sum), hn::Set(tag, epsilon)));
    hn::StoreU(sum, tag, squares + i);
    hn::StoreU(hn::NegMulAdd(hn::Set(tag, rate), move, hn::LoadU(tag, weights + i)), tag,
               weights + i);
  });
}

void adam_step(float* weights, float* moments, const float* gradient, std::size_t count,
               AdamStep step) {
  for_each_vector(count, [=](auto tag, std::size_t i) HWY_ATTR {
    const auto g = hn::LoadU(tag, gradient + i);
    auto first = hn::LoadU(tag, moments + i);
    auto second = hn::LoadU(tag, moments + count + i);
    first = hn::MulAdd(hn::Set(tag, step.gain1), hn::Sub(g, first), first);
    second = hn::MulAdd(hn::Set(tag, step.gain2), hn::MulSub(g, g, second), second);
    const auto spread = hn::Sqrt(hn::Mul(second, hn::Set(tag, step.unbias2)));
    const auto move = hn::Div(first, hn::Add(spread, hn::Set(tag, step.epsilon)));
    hn::StoreU(first, tag, moments + i);
    hn::StoreU(second, tag, moments + count + i);
    hn::StoreU(hn::NegMulAdd(hn::Set(tag, step.rate), move, hn::LoadU(tag, weights + i)), tag,
               weights + i);
  });
}

}  // namespace
}  // namespace weir::tables::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace weir::tables {

HWY_EXPORT(add_scaled);
HWY_EXPORT(clamp);
HWY_EXPORT(all_finite);
HWY_EXPORT(sum_squares);
HWY_EXPORT(adagrad_step);
HWY_EXPORT(adam_step);

void add_scaled(std::span<float> into, float scale, std::span<const float> from) {
  HWY_DYNAMIC_DISPATCH(add_scaled)(into.data(), scale, from.data(), into.size());
}

void clamp(std::span<float> values, float least, float most) {
  HWY_DYNAMIC_DISPATCH(clamp)(values.data(), values.size(), least, most);
}

bool all_finite(std::span<const float> values) {
  return HWY_DYNAMIC_DISPATCH(all_finite)(values.data(), values.size());
}

float mean_square(std::span<const float> values) {
  const double sum = HWY_DYNAMIC_DISPATCH(sum_squares)(values.data(), values.size());
  return static_cast<float>(sum / static_cast<double>(values.size()));
}

void adagrad_step(std::span<float> weights, std::span<float> squares,
                  std::span<const float> gradient, float rate, float epsilon) {
  HWY_DYNAMIC_DISPATCH(adagrad_step)(weights.data(), squares.data(), gradient.data(),
                                     weights.size(), rate, epsilon);
}

void adam_step(std::span<float> weights, std::span<float> moments, std::span<const float> gradient,
               const AdamStep& step) {
  HWY_DYNAMIC_DISPATCH(adam_step)(weights.data(), moments.data(), gradient.data(), weights.size(),
                                  step);
}

}  // namespace weir::tables
#endif

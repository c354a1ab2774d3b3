// What is done to one token's row between products. Highway includes it once for each instruction
// set.
#if defined(WEIR_ENCODER_ROW_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef WEIR_ENCODER_ROW_INL_H
#undef WEIR_ENCODER_ROW_INL_H
#else
#define WEIR_ENCODER_ROW_INL_H
#endif

#include <cmath>
#include <numbers>

#include "kernels.h"
#include "lanes-inl.h"

HWY_BEFORE_NAMESPACE();
namespace weir::encoder::HWY_NAMESPACE {

inline void normalize(const float* row, std::size_t width, const NormWeights& norm, float* out) {
  const auto count = static_cast<float>(width);
  Chains sums = zero_chains();
  for_each_part(width,
                [&](auto part, std::size_t chain) WEIR_STEP { sums[chain] += part.load(row); });
  const FloatVec mean = splat(norm.centres ? total(sums) / count : 0);
  Chains squares = zero_chains();
  for_each_part(width, [&](auto part, std::size_t chain) WEIR_STEP {
    const FloatVec centred = part.only_real(part.load(row) - mean);
    squares[chain] = hn::MulAdd(centred, centred, squares[chain]);
  });
  const FloatVec inverse = splat(1 / std::sqrt((total(squares) / count) + norm.epsilon));
  for_each_part(width, [=, scale = norm.scale, bias = norm.bias](auto part, std::size_t) WEIR_STEP {
    const FloatVec standard = (part.load(row) - mean) * inverse;
    part.store(hn::MulAdd(standard, part.load(scale), part.load(bias)), out);
  });
}

// Minimax fits of log2 of the normal distribution's tail, weighted by the error that they leave in
// GELU: 1e-7 and 1e-4.
inline constexpr std::array kLogTail = {-1.F,           -1.1511338F,    -0.458971019F,
                                        -0.0531561381F, 0.00792235986F, -0.000722887243F,
                                        2.79811817e-05F};
inline constexpr std::array kCoarseLogTail = {-1.F, -1.14129157F, -0.487738656F, -0.0277937452F};

template <const auto& LogTail, const auto& Exp2>
HWY_INLINE FloatVec gelu(FloatVec x) {
  const FloatVec size = hn::Abs(x);
  const FloatVec near = hn::Min(size, splat(8));  // The tail is nothing from here on.
  const FloatVec tail = exp2_within_range(polynomial(near, LogTail), Exp2);
  return hn::NegMulAdd(near, tail, hn::IfThenZeroElse(x < splat(0), x));
}

// x * sigmoid(x * (Linear + Cubic * x^2)).
template <double Linear, double Cubic = 0.0>
HWY_INLINE FloatVec swish(FloatVec x) {
  constexpr double kToExponent = -std::numbers::log2e;
  const FloatVec slope = hn::MulAdd(x * splat(static_cast<float>(Cubic * kToExponent)), x,
                                    splat(static_cast<float>(Linear * kToExponent)));
  return x / (splat(1) + exp2(hn::Min(x * slope, splat(80))));
}

HWY_INLINE FloatVec relu(FloatVec x) { return hn::IfThenZeroElse(x < splat(0), x); }

template <FloatVec (*Function)(FloatVec)>
void map_row(const float* row, std::size_t width, float* out) {
  for_each_part(
      width, [=](auto part, std::size_t) WEIR_STEP { part.store(Function(part.load(row)), out); });
}

inline void activate(Curve curve, const float* row, std::size_t width, float* out) {
  // 1 + tanh(y) is 2 * sigmoid(2y), and y starts with sqrt(2 / pi).
  constexpr double kTanh = 2 * std::numbers::sqrt2 * std::numbers::inv_sqrtpi;
  // clang-format off
  switch (curve) {
    case Curve::gelu:        return map_row<gelu<kLogTail, kExp2>>(row, width, out);
    case Curve::gelu_coarse: return map_row<gelu<kCoarseLogTail, kCoarseExp2>>(row, width, out);
    case Curve::gelu_tanh:   return map_row<swish<kTanh, kTanh * 0.044715>>(row, width, out);
    case Curve::quick_gelu:  return map_row<swish<1.702>>(row, width, out);
    case Curve::silu:        return map_row<swish<1.0>>(row, width, out);
    case Curve::relu:        return map_row<relu>(row, width, out);
  }
  // clang-format on
}

inline void add(const float* row, const float* other, std::size_t width, float* out) {
  for_each_part(width, [=](auto part, std::size_t)
                           WEIR_STEP { part.store(part.load(row) + part.load(other), out); });
}

inline void scale(const float* row, const float* factors, std::size_t width, float* out) {
  for_each_part(width, [=](auto part, std::size_t)
                           WEIR_STEP { part.store(part.load(row) * part.load(factors), out); });
}

inline void rotate(float* row, std::size_t half, const float* angles) {
  for_each_part(half, [=](auto part, std::size_t) WEIR_STEP {
    const FloatVec x = part.load(row);
    const FloatVec y = part.load(row + half);
    const FloatVec cosine = part.load(angles);
    const FloatVec sine = part.load(angles + half);
    part.store(hn::NegMulAdd(y, sine, x * cosine), row);
    part.store(hn::MulAdd(x, sine, y * cosine), row + half);
  });
}

}  // namespace weir::encoder::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif

#include "weir/probe/compare/difference.h"

#include <algorithm>
#include <cmath>
#include <format>

#include "weir/probe/compare/relative_error.h"
#include "weir/tensor/compare.h"

namespace weir::compare {
namespace {

// The type of the real and of the imaginary part, if `element` has them.
std::optional<DType> part_of(DType dtype) {
  if (dtype == DType::complex32) return DType::fp16;
  if (dtype == DType::complex64) return DType::fp32;
  if (dtype == DType::complex128) return DType::fp64;
  return std::nullopt;
}

// Decoding gives a complex number's magnitude, which would hide a change of phase.
Tensor as_real(const Tensor& array) {
  const auto part = part_of(array.dtype());
  if (!part) return array;
  Shape shape = array.shape();
  shape.push_back(2);
  return {*part, std::move(shape), array.bytes().data(), array.owner()};
}

// Zero for integers, and for floats so narrow that their smallest step is news.
double rounding_of(std::optional<DType> dtype) {
  return dtype ? default_tolerance(part_of(*dtype).value_or(*dtype)).relative : 0;
}

struct Rule : Tolerance {
  double scale = 0;
  bool converted = false;  // One side passed through a narrower type than the other has.

  [[nodiscard]] bool agree(double a, double b) const {
    return allows(b, a, scale) || (converted && both_masked(a, b));
  }
};

Rule rule_for(std::optional<DType> a, std::optional<DType> b, const Limits& limits, double scale) {
  // Converters raise a constant such as 1e-12 to the least that FP16 holds, or to twice that.
  constexpr double kTwoHalfSteps = 0x1p-23;
  const double rounding = std::max({rounding_of(a), rounding_of(b), rounding_of(limits.narrowest)});
  const bool converted =
      rounding > rounding_of(DType::fp32) && rounding > std::min(rounding_of(a), rounding_of(b));
  const double floor = converted && !limits.relative ? kTwoHalfSteps : 0;
  const double piled_up = converted && limits.narrowest ? 4 : 1;
  return {
      {limits.relative.value_or(rounding * piled_up), limits.absolute + floor}, scale, converted};
}

// At most ten medians, so that a few huge values such as a mask's excuse nothing in the rest.
double scale_of(const Tensor& array) {
  const auto [median, root_mean_square] = magnitudes_of(array);
  return std::min(root_mean_square, 10 * median);
}

class DifferenceMeter {
 public:
  explicit DifferenceMeter(const Rule& rule) : rule_(rule) {}

  void add(double a, double b) {
    const bool agree = rule_.agree(a, b);
    if (!agree && differing_++ == 0) first_ = std::format("{}: {:.9g} and {:.9g}", count_, a, b);
    ++count_;
    if (!std::isfinite(a) || !std::isfinite(b) || (rule_.converted && both_masked(a, b))) {
      thousandth_ += agree ? 1 : 0;
      five_thousandths_ += agree ? 1 : 0;
      return;
    }
    const double gap = std::abs(a - b);
    const long double wide_a = a;
    const long double wide_b = b;
    aa_ += wide_a * wide_a;
    bb_ += wide_b * wide_b;
    ab_ += wide_a * wide_b;
    gaps_ += (wide_a - wide_b) * (wide_a - wide_b);
    max_absolute_ = std::max(max_absolute_, gap);
    if (a != 0) max_relative_ = std::max(max_relative_, gap / std::abs(a));
    thousandth_ += gap <= 0.001 * std::abs(a) ? 1 : 0;
    five_thousandths_ += gap <= 0.005 * std::abs(a) ? 1 : 0;
  }

  [[nodiscard]] Difference finish(double error) const {
    const auto share = [&](std::int64_t part) {
      return count_ == 0 ? 1 : static_cast<double>(part) / static_cast<double>(count_);
    };
    Metrics metrics{.distance = static_cast<double>(std::sqrt(gaps_)),
                    .max_absolute = max_absolute_,
                    .max_relative = max_relative_,
                    .within_thousandth = share(thousandth_),
                    .within_five_thousandths = share(five_thousandths_),
                    .error = error};
    if (aa_ > 0 && bb_ > 0) metrics.cosine = static_cast<double>(ab_ / std::sqrt(aa_ * bb_));
    if (differing_ == 0) return {"", metrics};
    return {std::format("{} of {} values differ, first at {}", differing_, count_, first_),
            metrics};
  }

 private:
  Rule rule_;
  std::string first_;
  std::int64_t count_ = 0, differing_ = 0, thousandth_ = 0, five_thousandths_ = 0;
  long double aa_ = 0, bb_ = 0, ab_ = 0, gaps_ = 0;  // Wide enough for the square of any double.
  double max_absolute_ = 0, max_relative_ = 0;
};

Difference compare_reals(const Tensor& a, const Tensor& b, const Rule& rule) {
  DifferenceMeter meter(rule);
  for_each_pair(a, b, [&](std::int64_t, double x, double y) { meter.add(x, y); });
  return meter.finish(relative_error(a, b));
}

Difference shapes_differ(ShapeView a, ShapeView b) {
  return {std::format("the shapes are {} and {}", to_string(a), to_string(b))};
}

}  // namespace

Difference compare_values(const Tensor& a, const Tensor& b, const Limits& limits) {
  if (a.shape() != b.shape()) return shapes_differ(a.shape(), b.shape());
  const bool strings = a.dtype() == DType::bytes;
  if (strings != (b.dtype() == DType::bytes) ||
      part_of(a.dtype()).has_value() != part_of(b.dtype()).has_value()) {
    return {std::format("the types are {} and {}", numpy_name(a.dtype()), numpy_name(b.dtype()))};
  }
  if (strings) {
    return {std::ranges::equal(raw_form(a).bytes(), raw_form(b).bytes()) ? ""
                                                                         : "the strings differ"};
  }

  const Rule rule = rule_for(a.dtype(), b.dtype(), limits, scale_of(as_real(a)));
  Difference difference = compare_reals(as_real(a), as_real(b), rule);
  // Doubles can't tell neighbouring hashes apart.
  const auto is_long = [](DType e) { return e == DType::int64 || e == DType::uint64; };
  if (difference.reason.empty() && is_long(a.dtype()) && is_long(b.dtype()) && rule.relative == 0 &&
      rule.absolute == 0 && !std::ranges::equal(a.bytes(), b.bytes())) {
    difference.reason = "integers beyond 2^53 differ";
  }
  return difference;
}

std::optional<Difference> compare_figures(const Slot& a, const Slot& b, const Limits& limits) {
  if (a.shape != b.shape) return shapes_differ(a.shape, b.shape);
  const Figures& x = a.figures;
  const Figures& y = b.figures;
  const double rms = x.norm.value_or(0) / std::sqrt(element_count(a.shape));
  Rule near = rule_for(a.dtype, b.dtype, limits, std::isfinite(rms) ? rms : 0);
  near.absolute += x.resolution + y.resolution;
  const Rule exact{};

  std::optional<Difference> difference;
  const auto check = [&](std::string_view name, auto Figures::* figure, const Rule& rule) {
    const auto& [p, q] = std::tie(x.*figure, y.*figure);
    if (!p || !q || (difference && !difference->reason.empty())) return;
    difference.emplace(rule.agree(*p, *q) ? ""
                                          : std::format("{}: {:.9g} and {:.9g}", name, *p, *q));
  };
  check("NaN count", &Figures::nan, exact);
  check("+Inf count", &Figures::pos_inf, exact);
  check("-Inf count", &Figures::neg_inf, exact);
  check("min", &Figures::min, near);
  check("max", &Figures::max, near);
  check("mean", &Figures::mean, near);
  check("norm", &Figures::norm, near);
  return difference;
}

}  // namespace weir::compare

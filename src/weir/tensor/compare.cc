#include "weir/tensor/compare.h"

#include <algorithm>
#include <cmath>
#include <format>
#include <vector>

#include "weir/base/text.h"
#include "weir/tensor/decode.h"

namespace weir {
namespace {

template <typename T, typename Agree, typename Show>
std::optional<std::string> first_mismatch(const Tensor& actual, const Tensor& expected, Agree same,
                                          Show show) {
  const auto got = actual.elements<T>();
  const auto [a, b] = std::ranges::mismatch(got, expected.elements<T>(), same);
  if (a == got.end()) return std::nullopt;
  return std::format("element {} is {}, not {}", a - got.begin(), show(*a), show(*b));
}

}  // namespace

bool Tolerance::allows(double actual, double expected, double typical) const {
  if (!std::isfinite(actual) || !std::isfinite(expected)) {
    return actual == expected || (std::isnan(actual) && std::isnan(expected));
  }
  return std::abs(actual - expected) <=
         absolute + (relative * std::abs(expected)) + (relative * typical);
}

Tolerance default_tolerance(DType dtype) {
  // clang-format off
  switch (dtype) {
    case DType::fp64: return {.relative = 1e-9, .absolute = 1e-12};
    case DType::fp32: return {.relative = 1e-4, .absolute = 1e-5};
    case DType::fp16: return {.relative = 1e-2, .absolute = 1e-3};
    case DType::bf16: return {.relative = 4e-2, .absolute = 1e-2};
    default:          return {};
  }
  // clang-format on
}

Magnitudes magnitudes_of(const Tensor& tensor) {
  constexpr std::int64_t kSampled = 2048;
  const std::int64_t count = tensor.dtype() == DType::bytes ? 0 : element_count(tensor.shape());
  std::vector<double> sizes;
  double norm = 0;
  // An odd step, so that the sample does not follow one column of an even width.
  for (std::int64_t i = 0; i < count; i += (count / kSampled) | 1) {
    double value = 0;
    decode(tensor, i, {&value, 1});
    if (!std::isnormal(value)) continue;
    sizes.push_back(std::abs(value));
    norm = std::hypot(norm, value);
  }
  if (sizes.empty()) return {};
  const auto median = sizes.begin() + ((std::ssize(sizes) - 1) / 2);
  std::ranges::nth_element(sizes, median);
  return {*median, norm / std::sqrt(sizes.size())};
}

std::optional<std::string> find_difference(const Value& actual, const Value& expected,
                                           Tolerance tolerance, double typical) {
  const Tensor& a = actual.tensor;
  const Tensor& b = expected.tensor;
  if (a.dtype() != b.dtype() || a.shape() != b.shape()) {
    return std::format("it is {} {}, not {} {}", to_string(a.dtype()), to_string(a.shape()),
                       to_string(b.dtype()), to_string(b.shape()));
  }
  if (actual.lod != expected.lod) {
    return std::format("its offsets are {}, not {}", quote(format_lod(actual.lod)),
                       quote(format_lod(expected.lod)));
  }
  if (a.dtype() == DType::bytes) {
    return first_mismatch<Bytes>(
        a, b, [](Bytes x, Bytes y) { return x.view() == y.view(); },
        [](Bytes x) { return quote(x.view()); });
  }
  return visit_numeric(a.dtype(), [&]<typename T> {
    if constexpr (std::is_integral_v<T>) {
      return first_mismatch<T>(a, b, std::equal_to(), [](T x) { return std::to_string(x); });
    } else {
      const auto same = [&](T x, T y) {
        return tolerance.allows(static_cast<double>(x), static_cast<double>(y), typical);
      };
      // With just enough digits to tell any two apart.
      using Shown = std::conditional_t<std::is_same_v<T, double>, double, float>;
      return first_mismatch<T>(a, b, same,
                               [](T x) { return std::format("{}", static_cast<Shown>(x)); });
    }
  });
}

}  // namespace weir

#include "weir/tasks/text/rows.h"

#include <cstddef>

#include "weir/base/instruction_sets.h"

// Highway includes this file again for each instruction set.
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "weir/tasks/text/rows.cc"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace weir::HWY_NAMESPACE {
namespace {

namespace hn = hwy::HWY_NAMESPACE;

constexpr hn::ScalableTag<float> kFloats;
using Floats = hn::Vec<decltype(kFloats)>;

struct AddWeighted {
  Floats weight;
  Floats operator()(Floats sum, Floats value) const { return hn::MulAdd(weight, value, sum); }
};

struct GreaterOrNan {
  Floats operator()(Floats a, Floats b) const {
    return hn::IfThenElse(hn::Or(hn::IsNaN(a), hn::Gt(a, b)), a, b);
  }
};

template <typename Fold>
void fold_row(const float* row, std::span<float> into, Fold fold) {
  const std::size_t lanes = hn::Lanes(kFloats);
  std::size_t i = 0;
  for (; i + lanes <= into.size(); i += lanes) {
    hn::StoreU(fold(hn::LoadU(kFloats, &into[i]), hn::LoadU(kFloats, row + i)), kFloats, &into[i]);
  }
  if (const std::size_t rest = into.size() - i; rest > 0) {
    hn::StoreN(fold(hn::LoadN(kFloats, &into[i], rest), hn::LoadN(kFloats, row + i, rest)), kFloats,
               &into[i], rest);
  }
}

void add_weighted_rows(std::span<const float> rows, std::span<const float> weights,
                       std::span<float> sum) {
  for (std::size_t i = 0; i < weights.size(); ++i) {
    fold_row(&rows[i * sum.size()], sum, AddWeighted{hn::Set(kFloats, weights[i])});
  }
}

void raise_to_rows(std::span<const float> rows, std::span<float> highest) {
  for (std::size_t at = 0; at < rows.size(); at += highest.size()) {
    fold_row(&rows[at], highest, GreaterOrNan());
  }
}

}  // namespace
}  // namespace weir::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace weir {

HWY_EXPORT(add_weighted_rows);
HWY_EXPORT(raise_to_rows);

void add_weighted_rows(std::span<const float> rows, std::span<const float> weights,
                       std::span<float> sum) {
  HWY_DYNAMIC_DISPATCH(add_weighted_rows)(rows, weights, sum);
}

void raise_to_rows(std::span<const float> rows, std::span<float> highest) {
  HWY_DYNAMIC_DISPATCH(raise_to_rows)(rows, highest);
}

}  // namespace weir
#endif

#pragma once

#include <algorithm>
#include <ranges>
#include <string_view>
#include <type_traits>
#include <utility>
#include <vector>

#include "weir/base/error.h"
#include "weir/tensor/tensor.h"

namespace weir {

// Copies a tensor out of the repeated field of a message that is called `field`. T is the element
// type of `dtype`, or std::string_view. Integers must fit in it.
template <typename T, typename Values>
Result<Tensor> from_field(DType dtype, Shape shape, std::string_view field, const Values& values) {
  WEIR_LET(const std::int64_t count, checked_element_count(shape));
  if (count != values.size()) {
    return invalid("{} of shape {} needs {} values in {}, got {}", to_string(dtype),
                   to_string(shape), count, field, values.size());
  }
  if constexpr (std::is_same_v<T, std::string_view>) {
    return from_strings(std::move(shape), std::vector<T>(values.begin(), values.end()));
  } else {
    if constexpr (!std::is_same_v<T, std::ranges::range_value_t<Values>>) {
      const auto misfit = std::ranges::find_if(values, [](auto v) { return !std::in_range<T>(v); });
      if (misfit != values.end()) {
        return invalid("value {} is {}, which {} can't hold", misfit - values.begin(), *misfit,
                       to_string(dtype));
      }
    }
    TensorBuilder builder(dtype, std::move(shape));
    std::ranges::transform(values, builder.elements<T>().begin(),
                           [](auto value) { return static_cast<T>(value); });
    return std::move(builder).finish();
  }
}

}  // namespace weir

#include "weir/probe/compare/execution.h"

#include "weir/tensor/files/bin.h"

namespace weir::compare {

std::optional<DType> dtype_named(std::string_view name) {
  for (std::size_t i = 0; i < kDTypeTraits.size(); ++i) {
    const auto dtype = static_cast<DType>(i);
    if (numpy_name(dtype) == name || atb_name(dtype) == name) return dtype;
  }
  return std::nullopt;
}

}  // namespace weir::compare

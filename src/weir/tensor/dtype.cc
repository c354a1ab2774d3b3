#include "weir/tensor/dtype.h"

#include "weir/base/text.h"

namespace weir {

std::optional<DType> parse_dtype(std::string_view name) {
  return find_dtype([&](const DTypeTraits& traits) {
    return !name.empty() && equal_ignoring_case(name, traits.protocol_name);
  });
}

}  // namespace weir

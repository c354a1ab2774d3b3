#pragma once

#include <cstddef>
#include <optional>
#include <string>

#include "weir/base/json.h"
#include "weir/tensor/files/tensor_file.h"

namespace weir::cli {

// The figures beyond the summary. Absent ones are left out.
struct Extras {
  std::optional<std::size_t> top;
  std::optional<std::size_t> bins;
};

// What `weir inspect` says of one array, as JSON and then for a person.
Json inspection(const NamedArray& tensor, const Extras& extras);
std::string inspection_text(const Json& inspection);

}  // namespace weir::cli

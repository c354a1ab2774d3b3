#include "weir/probe/compare/execution.h"

#include <algorithm>

#include "weir/tensor/files/bin.h"

namespace weir::compare {

namespace fs = std::filesystem;

std::optional<DType> dtype_named(std::string_view name) {
  for (std::size_t i = 0; i < kDTypeTraits.size(); ++i) {
    const auto dtype = static_cast<DType>(i);
    if (numpy_name(dtype) == name || atb_name(dtype) == name) return dtype;
  }
  return std::nullopt;
}

std::vector<fs::path> entries_of(const fs::path& folder) {
  std::vector<fs::path> entries;
  std::error_code error;
  for (fs::directory_iterator at(folder, error), end; !error && at != end; at.increment(error)) {
    if (!at->path().filename().string().starts_with('.')) entries.push_back(at->path());
  }
  std::ranges::sort(entries);
  return entries;
}

}  // namespace weir::compare

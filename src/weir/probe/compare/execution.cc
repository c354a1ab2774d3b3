#include "weir/probe/compare/execution.h"

#include <algorithm>

#include "weir/tensor/files/bin.h"

namespace weir::compare {

namespace fs = std::filesystem;

std::optional<Element> element_named(std::string_view name) {
  for (int code = 0; code <= UINT8_MAX; ++code) {
    const auto element = element_of_code(code);
    if (element && (to_string(*element) == name || atb_name(*element) == name)) return element;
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

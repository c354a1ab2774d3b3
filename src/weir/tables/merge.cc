#include "weir/tables/merge.h"

#include <algorithm>
#include <utility>

namespace weir::tables {

Merged merge_rows(std::span<const Key> keys, std::span<const float> values, std::size_t width,
                  const Fold& fold) {
  std::vector<std::pair<Key, std::size_t>> order(keys.size());
  for (std::size_t i = 0; i < keys.size(); ++i) order[i] = {keys[i], i};
  std::ranges::sort(order);

  Merged merged{.width = width};
  merged.keys.reserve(keys.size());
  merged.values.reserve(values.size());
  for (const auto& [key, index] : order) {
    const auto row = values.subspan(index * width, width);
    if (!merged.keys.empty() && merged.keys.back() == key) {
      fold(std::span(merged.values).last(width), row);
    } else {
      merged.keys.push_back(key);
      merged.values.insert(merged.values.end(), row.begin(), row.end());
    }
  }
  return merged;
}

}  // namespace weir::tables

#include "weir/tables/storage/recent_changes.h"

#include <algorithm>
#include <format>
#include <sstream>

#include "weir/tables/storage/disk_layout.h"

namespace weir::storage {

void RecentChanges::add(const std::string& table, std::uint64_t sequence) {
  constexpr std::size_t kMostTables = 32;
  latest_[table] = sequence;
  if (latest_.size() <= kMostTables) return;
  const auto oldest = std::ranges::min_element(latest_, {}, [](auto& each) { return each.second; });
  known_from_ = oldest->second + 1;
  latest_.erase(oldest);
}

std::string RecentChanges::note() const {
  std::string text = std::to_string(known_from_);
  for (const auto& [table, sequence] : latest_) text += std::format(" {} {}", table, sequence);
  return text;
}

TableNames RecentChanges::since(std::uint64_t sequence, std::string_view note) {
  std::istringstream words{std::string(note)};
  std::uint64_t at = 0;
  if (!(words >> at) || at > sequence) return {kEveryTable};
  TableNames tables;
  for (std::string table; words >> table >> at;) {
    if (at >= sequence) tables.insert(table);
  }
  return tables;
}

}  // namespace weir::storage

#include "weir/tables/storage/valkey_cache.h"

#include <algorithm>
#include <utility>

namespace weir::storage::valkey {
namespace {

constexpr std::size_t kCacheEntryBytes = 58;  // In a hash map that has just grown.

}  // namespace

Cache::Cache(std::size_t dim, Duration staleness, std::size_t max_bytes)
    : dim_(dim),
      staleness_(staleness),
      row_bytes_(kCacheEntryBytes + (dim * sizeof(float))),
      capacity_(staleness > Duration::zero() ? max_bytes / 2 / row_bytes_ : 0) {}

Cache::Answer Cache::look_up(tables::Key key, Time now, std::span<float> values) const {
  for (const Generation* generation : {&young_, &old_}) {
    const auto found = generation->entries.find(key);
    if (found == generation->entries.end()) continue;
    const auto& [dated, place, answer] = found->second;
    if (now - dated >= staleness_) break;
    if (answer == Answer::present) {
      std::ranges::copy(std::span(generation->values).subspan(place * dim_, dim_), values.begin());
    }
    return answer;
  }
  return Answer::unknown;
}

void Cache::keep(tables::Key key, Time asked, std::span<const float> values) {
  const auto found = young_.entries.find(key);
  const Time news = found == young_.entries.end() ? old_.latest : found->second.dated;
  if (asked > news) write(key, asked, values.empty() ? Answer::absent : Answer::present, values);
}

void Cache::forget(tables::Key key, Time now) { write(key, now, Answer::unknown, {}); }

void Cache::write(tables::Key key, Time dated, Answer answer, std::span<const float> values) {
  if (capacity_ == 0) return;
  if (young_.entries.size() == capacity_ && !young_.entries.contains(key)) {
    old_ = std::exchange(young_, {.latest = young_.latest});
  }
  const auto next = static_cast<std::uint32_t>(young_.entries.size());
  Entry& entry = young_.entries.try_emplace(key, Entry{.place = next}).first->second;
  entry.dated = std::max(entry.dated, dated);
  entry.answer = answer;
  young_.latest = std::max(young_.latest, dated);

  young_.values.reserve(capacity_ * dim_);  // Takes no memory until it is used.
  young_.values.resize(young_.entries.size() * dim_);
  std::ranges::copy(values, std::span(young_.values).subspan(entry.place * dim_).begin());
}

tables::Usage Cache::usage() const {
  const std::size_t rows = young_.entries.size() + old_.entries.size();
  return {rows, rows * row_bytes_};
}

}  // namespace weir::storage::valkey

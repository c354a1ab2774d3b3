#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace weir {

// A line of the repository's index: a version that is served, or a model of which none is.
struct IndexEntry {
  enum class State : std::uint8_t { ready, loading, unavailable };

  std::string name;
  std::optional<std::int64_t> version;
  State state = State::unavailable;
  std::string reason;  // Why it is not ready; or, if it is, why its last reload failed.
};

// What has happened to a model since the server started.
struct LoadCounts {
  std::uint64_t loads = 0;
  std::uint64_t failed_reloads = 0;
  std::uint64_t evictions = 0;
};

// As Triton spells it.
inline std::string_view to_string(IndexEntry::State state) {
  if (state == IndexEntry::State::ready) return "READY";
  return state == IndexEntry::State::loading ? "LOADING" : "UNAVAILABLE";
}

}  // namespace weir

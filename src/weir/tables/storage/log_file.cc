#include "weir/tables/storage/log_file.h"

#include <absl/crc/crc32c.h>

#include <algorithm>
#include <bit>
#include <cstdint>
#include <cstring>
#include <optional>
#include <utility>

namespace weir::storage {
namespace {

constexpr std::size_t kLogBlock = 32U << 10U;
constexpr std::size_t kFragmentHeader = 7;

enum class Part : std::uint8_t { whole = 1, first, middle, last };

struct Fragment {
  Part part;
  std::string_view bytes;
};

// Of the type and the payload, masked as RocksDB masks it.
std::uint32_t fragment_checksum(std::string_view bytes) {
  return std::rotr(static_cast<std::uint32_t>(absl::ComputeCrc32c(bytes)), 15) + 0xA282EAD8U;
}

std::size_t left_in_block(std::size_t at) { return kLogBlock - (at % kLogBlock); }

std::optional<Fragment> fragment_at(std::string_view file, std::size_t at) {
  const std::string_view rest = file.substr(at, left_in_block(at));
  if (rest.size() < kFragmentHeader) return std::nullopt;
  std::uint32_t checksum = 0;
  std::uint16_t length = 0;
  std::memcpy(&checksum, rest.data(), sizeof checksum);
  std::memcpy(&length, &rest[sizeof checksum], sizeof length);
  const auto part = std::bit_cast<Part>(rest[kFragmentHeader - 1]);
  if (part < Part::whole || part > Part::last || kFragmentHeader + length > rest.size() ||
      fragment_checksum(rest.substr(kFragmentHeader - 1, length + 1U)) != checksum) {
    return std::nullopt;
  }
  return Fragment{part, rest.substr(kFragmentHeader, length)};
}

}  // namespace

std::string LogRecord::bytes(std::size_t most) const {
  std::string all;
  for (const std::string_view fragment : fragments) all += fragment.substr(0, most - all.size());
  return all;
}

bool LogContents::damaged_before_end() const {
  return std::ranges::any_of(records, &LogRecord::after_damage);
}

LogContents read_log(std::string_view file) {
  LogContents log;
  LogRecord next;
  for (std::size_t at = 0; at < file.size();) {
    if (left_in_block(at) < kFragmentHeader) {
      at += left_in_block(at);  // Padding.
      continue;
    }
    const auto fragment = fragment_at(file, at);
    // Where the length can't be trusted, the next fragment may start at any byte.
    at += fragment ? kFragmentHeader + fragment->bytes.size() : 1;
    const bool starts = fragment && fragment->part <= Part::first;
    if (!fragment || starts != next.fragments.empty()) {
      next.fragments.clear();
      next.after_damage = true;
      if (!starts) continue;
    }
    if (starts && next.after_damage) log.begun_after_damage = true;
    next.fragments.push_back(fragment->bytes);
    if (fragment->part == Part::first || fragment->part == Part::middle) continue;
    log.records.push_back(std::exchange(next, {}));
    log.end = at;
    log.begun_after_damage = false;
  }
  return log;
}

void append_to_log(std::string& file, std::string_view record) {
  for (bool first = true; first || !record.empty(); first = false) {
    if (const std::size_t left = left_in_block(file.size()); left < kFragmentHeader) {
      file.append(left, '\0');
    }
    const std::size_t start = file.size();
    const std::string_view bytes = record.substr(0, left_in_block(start) - kFragmentHeader);
    record.remove_prefix(bytes.size());
    const Part ending = first ? Part::whole : Part::last;
    const Part going_on = first ? Part::first : Part::middle;
    file.append(kFragmentHeader - 1, '\0');
    file.append(1, static_cast<char>(record.empty() ? ending : going_on)).append(bytes);
    const std::uint32_t checksum =
        fragment_checksum(std::string_view(file).substr(start + kFragmentHeader - 1));
    const auto length = static_cast<std::uint16_t>(bytes.size());
    std::memcpy(&file[start], &checksum, sizeof checksum);
    std::memcpy(&file[start + sizeof checksum], &length, sizeof length);
  }
}

}  // namespace weir::storage

#include "weir/tables/row_map.h"

#include <algorithm>
#include <array>
#include <bit>
#include <cstring>
#include <random>

#include "weir/tables/mix.h"

namespace weir::tables {
namespace {

constexpr std::size_t kMaxRows = 3'000'000'000;

// Enough lookups to keep the memory system busy, and few enough to stay in the L1 cache.
constexpr std::size_t kLookahead = 64;

// The index is from 40% to 80% full.
std::size_t slots_for(std::size_t rows) { return std::bit_ceil(rows + (rows / 4) + 2); }

}  // namespace

RowMap::RowMap(std::size_t width) : width_(width), salt_(mix(std::random_device()())) {}

std::uint64_t RowMap::bytes_for(std::size_t rows) const {
  if (rows == 0) return 0;
  return (rows * (sizeof(Key) + (width_ * sizeof(float)))) + (slots_for(rows) * sizeof(Slot));
}

Key RowMap::key_at(std::size_t number) const {
  Key key = 0;
  std::memcpy(&key, record(number), sizeof key);
  return key;
}

inline std::uint64_t RowMap::hash_of(Key key) const { return mix(key ^ salt_); }

inline std::size_t RowMap::candidate(std::uint64_t hash, std::size_t at) const {
  at &= mask_;
  while (slots()[at] != 0 && (slots()[at] & ~mask_) != tag_of(hash)) at = (at + 1) & mask_;
  return at;
}

inline std::size_t RowMap::place_of(Key key, std::uint64_t hash, std::size_t at) const {
  for (;; ++at) {
    at = candidate(hash, at);
    if (slots()[at] == 0 || key_at(number_in(slots()[at])) == key) return at;
  }
}

std::size_t RowMap::place_of(Key key) const {
  const std::uint64_t hash = hash_of(key);
  return place_of(key, hash, hash);
}

std::span<const float> RowMap::find(Key key) const {
  const Slot slot = size_ == 0 ? 0 : slots()[place_of(key)];
  return slot == 0 ? std::span<const float>() : row_at(number_in(slot));
}

void RowMap::find(std::span<const Key> keys, std::span<std::span<const float>> rows) const {
  if (size_ == 0) return;
  std::array<std::uint64_t, kLookahead> hashes{};
  std::array<std::size_t, kLookahead> places{};
  for (std::size_t first = 0; first < keys.size(); first += kLookahead) {
    const std::size_t count = std::min(kLookahead, keys.size() - first);
    for (std::size_t i = 0; i < count; ++i) {
      hashes[i] = hash_of(keys[first + i]);
      __builtin_prefetch(&slots()[hashes[i] & mask_]);
    }
    for (std::size_t i = 0; i < count; ++i) {
      places[i] = candidate(hashes[i], hashes[i]);
      if (const Slot slot = slots()[places[i]]; slot != 0) {
        __builtin_prefetch(record(number_in(slot)));
        __builtin_prefetch(record(number_in(slot) + 1) - 1);
      }
    }
    for (std::size_t i = 0; i < count; ++i) {
      const Slot slot = slots()[place_of(keys[first + i], hashes[i], places[i])];
      if (slot != 0) rows[first + i] = row_at(number_in(slot));
    }
  }
}

Status RowMap::fit(std::size_t rows) {
  if (rows > kMaxRows) {
    return fail(Code::exhausted, "a table may have {} rows, and this needs {}", kMaxRows, rows);
  }
  if (rows == 0) {
    index_ = {};
    records_ = {};
    return {};
  }
  const std::size_t bytes = rows * (sizeof(Key) + (width_ * sizeof(float)));
  if (bytes > records_.size() || bytes < records_.size() / 2) {
    WEIR_TRY(records_.resize(bytes + (bytes / 4)));
  }
  const std::size_t wanted = slots_for(rows);
  const std::size_t held = index_.size() / sizeof(Slot);
  return wanted > held || wanted < held / 2 ? reindex(wanted) : Status();
}

bool RowMap::has_room(std::size_t rows) const {
  return rows == 0 || (rows * (sizeof(Key) + (width_ * sizeof(float))) <= records_.size() &&
                       slots_for(rows) * sizeof(Slot) <= index_.size());
}

void RowMap::release_spare() const {
  records_.release_after(size_ * (sizeof(Key) + (width_ * sizeof(float))));
}

Status RowMap::reindex(std::size_t slot_count) {
  Pages index;
  WEIR_TRY(index.resize(slot_count * sizeof(Slot)));
  index_ = std::move(index);
  mask_ = static_cast<Slot>(slot_count - 1);
  for (std::size_t number = 0; number < size_; ++number) {
    const std::size_t ahead = std::min(number + kLookahead, size_ - 1);
    __builtin_prefetch(&slots()[hash_of(key_at(ahead)) & mask_]);
    const std::uint64_t hash = hash_of(key_at(number));
    std::size_t at = hash & mask_;
    while (slots()[at] != 0) at = (at + 1) & mask_;
    slots()[at] = tag_of(hash) | static_cast<Slot>(number + 1);
  }
  return {};
}

void RowMap::put(Key key, std::span<const float> row) {
  Slot& slot = slots()[place_of(key)];
  if (slot == 0) {
    std::memcpy(record(size_), &key, sizeof key);
    slot = tag_of(hash_of(key)) | static_cast<Slot>(++size_);
  }
  std::memcpy(record(number_in(slot)) + kKeyWords, row.data(), row.size_bytes());
}

void RowMap::erase(Key key) {
  if (size_ == 0) return;
  std::size_t hole = place_of(key);
  if (slots()[hole] == 0) return;

  // The last record takes this one's place.
  if (const std::size_t number = number_in(slots()[hole]); number != --size_) {
    Slot& moved = slots()[place_of(key_at(size_))];
    moved = (moved & ~mask_) | static_cast<Slot>(number + 1);
    std::memcpy(record(number), record(size_), sizeof(Key) + (width_ * sizeof(float)));
  }

  // Later slots move back, unless that would put them before their home.
  for (std::size_t at = (hole + 1) & mask_; slots()[at] != 0; at = (at + 1) & mask_) {
    const std::size_t home = hash_of(key_at(number_in(slots()[at])));
    if (((at - home) & mask_) >= ((at - hole) & mask_)) {
      slots()[hole] = slots()[at];
      hole = at;
    }
  }
  slots()[hole] = 0;
}

}  // namespace weir::tables

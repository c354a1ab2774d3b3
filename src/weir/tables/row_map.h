#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

#include "weir/base/error.h"
#include "weir/tables/pages.h"
#include "weir/tables/spec.h"

namespace weir::tables {

// A hash map from any key to a row of one width. Not thread-safe, except for concurrent reads.
//
// Records of a key and its row lie side by side with no gaps. The index is probed linearly, and
// each of its 32-bit slots holds a record's number and, in the bits left over, some of the key's
// hash. That is 5 to 10 bytes a row where a map from key to number takes 19 to 39, and it lets a
// batch prefetch slots and then records.
class RowMap {
 public:
  explicit RowMap(std::size_t width);

  [[nodiscard]] std::size_t width() const { return width_; }
  [[nodiscard]] std::size_t size() const { return size_; }
  [[nodiscard]] std::uint64_t bytes_for(std::size_t rows) const;

  // By record number, below size(). Any change may move records.
  [[nodiscard]] Key key_at(std::size_t number) const;
  [[nodiscard]] std::span<const float> row_at(std::size_t number) const {
    return {record(number) + kKeyWords, width_};
  }

  // Sets each of `rows` that is empty and whose key is here.
  void find(std::span<const Key> keys, std::span<std::span<const float>> rows) const;
  [[nodiscard]] std::span<const float> find(Key key) const;

  // Makes room for this many rows in all, at least size(), and gives back what is far beyond that.
  Status fit(std::size_t rows);

  [[nodiscard]] bool has_room(std::size_t rows) const;
  void release_spare() const;  // Keeps the room, but not the memory.

  void put(Key key, std::span<const float> row);  // There must be room.
  void erase(Key key);

 private:
  using Slot = std::uint32_t;  // 0 if empty.
  static constexpr std::size_t kKeyWords = sizeof(Key) / sizeof(float);

  [[nodiscard]] float* record(std::size_t number) const {
    return records_.as<float>() + (number * (kKeyWords + width_));
  }
  [[nodiscard]] Slot* slots() const { return index_.as<Slot>(); }
  [[nodiscard]] std::uint64_t hash_of(Key key) const;
  [[nodiscard]] Slot tag_of(std::uint64_t hash) const {
    return static_cast<Slot>(hash >> 32U) & ~mask_;
  }
  [[nodiscard]] std::size_t number_in(Slot slot) const { return (slot & mask_) - 1; }

  // From `at` on, the first slot that is empty or has the hash's tag; that is empty or the key's.
  [[nodiscard]] std::size_t candidate(std::uint64_t hash, std::size_t at) const;
  [[nodiscard]] std::size_t place_of(Key key, std::uint64_t hash, std::size_t at) const;
  [[nodiscard]] std::size_t place_of(Key key) const;
  Status reindex(std::size_t slot_count);

  std::size_t width_;
  std::uint64_t salt_;  // So that no set of keys is always slow.
  std::size_t size_ = 0;
  Slot mask_ = 0;
  Pages index_;
  Pages records_;
};

}  // namespace weir::tables

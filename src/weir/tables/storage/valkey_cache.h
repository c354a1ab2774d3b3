#pragma once

#include <absl/container/flat_hash_map.h>

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "weir/base/clock.h"
#include "weir/tables/store.h"

namespace weir::storage::valkey {

// What pulls of one table gave lately, absences included. Not thread-safe, and reads no clock.
//
// An answer is dated from when it was asked for, not when it came, so it is never older than it
// seems. Answers are kept in two generations, of which the older goes when the younger is full.
class Cache {
 public:
  enum class Answer : std::uint8_t { unknown, absent, present };

  Cache(std::size_t dim, Duration staleness, std::size_t max_bytes);

  // Sets `values` if the row is present.
  [[nodiscard]] Answer look_up(tables::Key key, Time now, std::span<float> values) const;

  // `values` is empty for a row that is absent.
  void keep(tables::Key key, Time asked, std::span<const float> values);

  // The row has just changed, so whatever was asked for until now is wrong, even if yet to come.
  void forget(tables::Key key, Time now);

  [[nodiscard]] tables::Usage usage() const;

 private:
  struct Entry {
    Time dated;
    std::uint32_t place = 0;  // In `values`, by rows.
    Answer answer = Answer::unknown;
  };

  struct Generation {
    absl::flat_hash_map<tables::Key, Entry> entries;
    std::vector<float> values;
    Time latest;
  };

  void write(tables::Key key, Time dated, Answer answer, std::span<const float> values);

  const std::size_t dim_;
  const Duration staleness_;
  const std::size_t row_bytes_;
  const std::size_t capacity_;  // Of a generation, in rows.
  Generation young_;
  Generation old_;
};

}  // namespace weir::storage::valkey

#pragma once

#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

// The framing of RocksDB's logs and manifests. A file is blocks of 32 KB, and a record is cut into
// fragments that each lie in one block, after a checksum, a length and a type.
//
// RocksDB's own reader can't tell a write that was cut off from damage to an earlier one: it either
// refuses both, or drops all that follows either in silence.
namespace weir::storage {

struct LogRecord {
  std::vector<std::string_view> fragments;
  bool after_damage = false;  // Some bytes since the record before could not be read.

  [[nodiscard]] std::string bytes(std::size_t most = std::string::npos) const;
};

struct LogContents {
  std::vector<LogRecord> records;   // All that are whole, wherever they lie.
  std::size_t end = 0;              // Of the last of them.
  bool begun_after_damage = false;  // Past `end`, the start of a record follows unreadable bytes.

  [[nodiscard]] bool damaged_before_end() const;
};

// The result points into `file`.
LogContents read_log(std::string_view file);

// Adds a record to a file's bytes.
void append_to_log(std::string& file, std::string_view record);

}  // namespace weir::storage

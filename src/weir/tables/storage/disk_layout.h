#pragma once

#include <string>
#include <string_view>

// Tables in a RocksDB database. Its keys, in version 1:
//   version         "1"
//   spec/NAME       the spec, as JSON
//   table/NAME/rK   the floats of the row of key K, which is 8 bytes, big-endian
//   table/NAME/cC   the Receipt of client C
//   damaged/NAME    empty; there if changes to the table were lost, until it is repaired
// Values are little-endian. Beside RocksDB's files in the folder are:
//   dropped-NAME    empty; the table has been dropped, though its keys may still be there
//   pending-NAME    a snapshot of rows that replace the table's own; see tables/pending_change.h
//   specs/NAME      a copy of the spec
//   closed          the name of the log at the last clean stop, a space, and its size
//   damaged-logs/   copies of logs, as they were before the damage was cut out of them
//   reserve         room that is given up to drop a table on a full disk
namespace weir::storage {

inline constexpr const char* kVersionKey = "version";
inline constexpr const char* kDiskVersion = "1";
inline constexpr const char* kSpecPrefix = "spec/";
inline constexpr const char* kTablePrefix = "table/";
inline constexpr const char* kDamagedPrefix = "damaged/";
inline constexpr const char* kEveryTable = "*";  // After kDamagedPrefix. It is no table's name.
inline constexpr const char* kDroppedPrefix = "dropped-";
inline constexpr const char* kPendingPrefix = "pending-";

inline std::string prefix_of(const std::string& table) { return kTablePrefix + table + "/"; }

// The least key that is past all with this prefix.
inline std::string end_of(std::string_view prefix) { return std::string(prefix) + '\xFF'; }

}  // namespace weir::storage

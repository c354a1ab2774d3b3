#pragma once

#include <cstdint>
#include <map>
#include <set>
#include <string>
#include <string_view>

namespace weir::storage {

using TableNames = std::set<std::string>;

// Which tables changed last, and at which of RocksDB's sequence numbers. Each record of the log
// carries this as a note, so the first one after some damage tells whose changes were lost.
class RecentChanges {
 public:
  explicit RecentChanges(std::uint64_t known_from = 0) : known_from_(known_from) {}

  void add(const std::string& table, std::uint64_t sequence);

  // "KNOWN_FROM TABLE SEQUENCE TABLE SEQUENCE ..."
  [[nodiscard]] std::string note() const;

  // The tables that changed at `sequence` or later, or kEveryTable if the note doesn't tell.
  static TableNames since(std::uint64_t sequence, std::string_view note);

 private:
  std::uint64_t known_from_;
  std::map<std::string, std::uint64_t> latest_;
};

}  // namespace weir::storage

#pragma once

#include <cstdint>
#include <filesystem>
#include <span>
#include <string>
#include <string_view>

#include "weir/base/descriptor.h"
#include "weir/base/error.h"
#include "weir/tables/new_file.h"
#include "weir/tables/store.h"
#include "weir/tensor/files/contents.h"

// The format, version 1, little-endian:
//   "WEIRSNAP", u32 version, u32 length, and that much JSON, padded with spaces to a multiple of 4
//   for each row: u64 key, u32 width, and that many floats; a deletion has none
//   SnapshotTotals, and the CRC-32 of all that comes before it
namespace weir::tables {

struct SnapshotHead {
  std::string table;
  Spec spec;
  SaveMode mode = SaveMode::all;
  std::string since;
  std::int64_t saved_ns = 0;  // Since 1970.
};

// A table's fingerprint is the sum of its rows' digests, so it is the same in any order.
std::uint64_t digest_of(Key key, std::span<const float> row);

struct SnapshotTotals {
  std::uint64_t rows = 0;
  std::uint64_t deletions = 0;
  std::uint64_t before = 0;  // The fingerprint of the table that a delta applies to.
  std::uint64_t after = 0;   // That of the table once this is loaded.
};

class SnapshotWriter {
 public:
  static Result<SnapshotWriter> start(const std::filesystem::path& path, const SnapshotHead& head);

  Status add(Key key, std::span<const float> row);
  Result<std::uint64_t> finish(const SnapshotTotals& totals);  // Gives the size of the file.

 private:
  explicit SnapshotWriter(NewFile file) : file_(std::move(file)) {}
  Status flush();

  NewFile file_;
  std::string pending_;
  std::uint32_t checksum_ = 0;
  std::uint64_t bytes_ = 0;
};

// A snapshot whose checksum and rows are sound. Errors name the file.
class SnapshotFile {
 public:
  static Result<SnapshotFile> read(const std::filesystem::path& path);

  // Quick, since it checks nothing else.
  static Result<SnapshotHead> read_head(const std::filesystem::path& path);

  [[nodiscard]] const SnapshotHead& head() const { return head_; }
  [[nodiscard]] const SnapshotTotals& totals() const { return totals_; }
  [[nodiscard]] std::uint64_t bytes() const { return contents_.bytes.size(); }

  // The rows last as long as this object. `from` and `to` are offsets of rows.
  Status scan(const Rows::Visit& visit, std::size_t from = 0,
              std::size_t to = std::string_view::npos) const;
  [[nodiscard]] std::size_t offset_of(std::span<const float> scanned) const;

  // For reading in any order, which through the mapping would soon make the whole file resident.
  Status read_row(std::size_t offset, Row& row) const;

 private:
  Status parse_head();
  Status check_body();

  Contents contents_;
  Descriptor descriptor_;
  std::size_t widest_ = 0;
  std::string_view body_;
  SnapshotHead head_;
  SnapshotTotals totals_;
};

}  // namespace weir::tables

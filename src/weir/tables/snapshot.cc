#include "weir/tables/snapshot.h"

#include <algorithm>
#include <array>
#include <chrono>
#include <ranges>
#include <utility>
#include <vector>

#include "weir/base/json.h"
#include "weir/base/text.h"
#include "weir/tables/lineage.h"
#include "weir/tables/snapshot_file.h"

namespace weir::tables {
namespace {

constexpr auto kModes = std::to_array<std::string_view>({"all", "base", "delta"});

struct Written {
  SnapshotTotals totals;
  std::vector<Key> altered;  // Saving alters these rows, as by resetting a delta score.
};

// Writes how `rows` differs from `lineage`, which is empty unless this is a delta.
Result<Written> write_rows(Rows& rows, SaveMode mode, Lineage& lineage, SnapshotWriter& writer) {
  Written written{{.before = lineage.fingerprint(), .after = lineage.fingerprint()}};
  SnapshotTotals& totals = written.totals;
  Row saved;
  WEIR_TRY(rows.scan([&](Key key, std::span<const float> row) -> Status {
    const auto earlier = lineage.take(key);
    saved.assign(row.begin(), row.end());
    if (!rows.accessor().save(saved, mode)) return {};
    if (!std::ranges::equal(saved, row)) written.altered.push_back(key);
    const std::uint64_t digest = digest_of(key, saved);
    if (digest == earlier) return {};
    ++totals.rows;
    totals.after += digest - earlier.value_or(0);
    return writer.add(key, saved);
  }));
  std::ranges::sort(written.altered);
  for (; lineage.size() > 0; ++totals.deletions) {
    const Key key = lineage.last_key();
    totals.after -= lineage.take(key).value_or(0);
    WEIR_TRY(writer.add(key, {}));
  }
  return written;
}

Result<SnapshotSummary> save_rows(Rows& rows, const std::filesystem::path& file, SnapshotHead head,
                                  Lineage lineage) {
  head.saved_ns = std::chrono::system_clock::now().time_since_epoch() / std::chrono::nanoseconds(1);
  WEIR_LET(auto writer, SnapshotWriter::start(file, head));
  WEIR_LET(const Written written, write_rows(rows, head.mode, lineage, writer));
  WEIR_LET(const std::uint64_t bytes, writer.finish(written.totals));
  const auto mark_saved = [&](std::size_t, Row& row) {
    if (!row.empty()) std::ignore = rows.accessor().save(row, head.mode);
    return Status();
  };
  if (const auto marked = rows.change(written.altered, mark_saved, {}); !marked) {
    std::error_code ignored;
    std::filesystem::remove(file, ignored);
    return std::unexpected(marked.error());
  }
  return SnapshotSummary{head.mode, written.totals.rows, written.totals.deletions, bytes,
                         head.since};
}

Status load_rows(Rows& rows, const SnapshotFile& file) {
  constexpr std::size_t kNoRow = SIZE_MAX;
  std::vector<Key> keys;
  std::vector<std::size_t> offsets;
  WEIR_TRY(file.scan([&](Key key, std::span<const float> row) {
    keys.push_back(key);
    offsets.push_back(file.offset_of(row));
    return Status();
  }));
  std::ranges::sort(std::views::zip(keys, offsets));
  if (const auto twice = std::ranges::adjacent_find(keys); twice != keys.end()) {
    return invalid("the snapshot is corrupt: it has key {} twice", *twice);
  }

  const bool delta = file.head().mode == SaveMode::delta;
  std::uint64_t fingerprint = 0;
  WEIR_TRY(rows.scan([&](Key key, std::span<const float> row) {
    if (delta) {
      fingerprint += digest_of(key, row);
    } else if (!std::ranges::binary_search(std::span(keys).first(offsets.size()), key)) {
      keys.push_back(key);
    }
    return Status();
  }));
  if (delta && fingerprint != file.totals().before) {
    return invalid(
        "the delta is out of order: it follows {}, and the table is not as that left it{}",
        quote(file.head().since),
        fingerprint == file.totals().after ? " (this delta is already loaded)" : "");
  }
  if (keys.size() > offsets.size()) {
    offsets.resize(keys.size(), kNoRow);
    std::ranges::sort(std::views::zip(keys, offsets));
  }
  const auto replace = [&](std::size_t i, Row& row) {
    row.clear();
    return offsets[i] == kNoRow ? Status() : file.read_row(offsets[i], row);
  };
  WEIR_TRY(rows.change(keys, replace, {}));
  return {};
}

// Whether one's stored rows mean the same in the other. Rates and thresholds may differ.
bool same_rows(const Spec& a, const Spec& b) {
  return a.kind == b.kind && a.dim == b.dim && a.rule == b.rule && a.accumulator == b.accumulator;
}

}  // namespace

std::string_view to_string(SaveMode mode) { return kModes.at(std::to_underlying(mode)); }

std::string to_json(const SnapshotSummary& summary) {
  return dump({{"mode", to_string(summary.mode)},
               {"rows", summary.rows},
               {"deletions", summary.deletions},
               {"bytes", summary.bytes},
               {"since", summary.since.empty() ? Json() : Json(summary.since)}});
}

Result<SaveMode> parse_save_mode(std::string_view text) {
  const auto found = std::ranges::find(kModes, lower(text));
  if (found == kModes.end()) {
    return invalid("the mode must be all, base or delta, got {}", quote(text));
  }
  return static_cast<SaveMode>(found - kModes.begin());
}

Result<SnapshotSummary> save_snapshot(Table& table, const std::filesystem::path& file,
                                      const SaveOptions& options) {
  SnapshotHead head{table.name(), table.spec(), options.mode};
  Lineage lineage;
  if (options.mode == SaveMode::delta) {
    WEIR_LET(head.since,
             options.since ? *options.since : newest_snapshot(table, file.parent_path()));
    WEIR_LET(lineage, Lineage::read(file.parent_path(), head.since, table.spec()));
  } else if (options.since) {
    return invalid("only a delta follows another snapshot, and the mode is {}",
                   to_string(options.mode));
  }
  SnapshotSummary summary;
  WEIR_TRY(table.exclusively([&](Rows& rows) -> Status {
    WEIR_LET(summary, save_rows(rows, file, head, std::move(lineage)));
    return {};
  }));
  return summary;
}

Result<Spec> snapshot_spec(const std::filesystem::path& file) {
  WEIR_LET(const auto snapshot, SnapshotFile::read(file));
  return snapshot.head().spec;
}

Result<SnapshotSummary> load_snapshot(Table& table, const std::filesystem::path& file) {
  WEIR_LET(const auto snapshot, SnapshotFile::read(file));
  const SnapshotHead& head = snapshot.head();
  if (!same_rows(head.spec, table.spec())) {
    return invalid("table '{}' is {}, but the snapshot is of {}", table.name(),
                   to_json(table.spec()), to_json(head.spec));
  }
  WEIR_TRY(table.exclusively([&](Rows& rows) { return load_rows(rows, snapshot); }));
  return SnapshotSummary{head.mode, snapshot.totals().rows, snapshot.totals().deletions,
                         snapshot.bytes(), head.since};
}

}  // namespace weir::tables

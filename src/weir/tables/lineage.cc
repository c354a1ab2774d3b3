#include "weir/tables/lineage.h"

#include <array>
#include <bit>
#include <cstring>
#include <ranges>
#include <vector>

#include "weir/base/file.h"
#include "weir/tables/snapshot_file.h"

namespace weir::tables {
namespace {

constexpr std::size_t kMaxChain = 10'000;

}  // namespace

Result<std::string> newest_snapshot(const Table& table, const std::filesystem::path& folder) {
  std::optional<std::pair<std::int64_t, std::string>> newest;
  for (const std::filesystem::path& file : entries_of(folder)) {
    const auto head = SnapshotFile::read_head(file);
    if (head && head->table == table.name() && head->spec == table.spec()) {
      newest = std::max(newest, std::optional(std::pair(head->saved_ns, file.filename().string())));
    }
  }
  if (newest) return newest->second;
  return invalid(
      "a delta follows another snapshot, and the folder has none of this table; "
      "save a base first");
}

Result<Lineage> Lineage::read(const std::filesystem::path& folder, std::string name,
                              const Spec& spec) {
  std::vector<std::string> chain;
  while (true) {
    if (name.contains('/')) return invalid("{} must be in the same folder as its delta", name);
    WEIR_LET(SnapshotHead head, SnapshotFile::read_head(folder / name));
    if (head.spec != spec) return invalid("snapshot {} is of another kind of table", name);
    chain.push_back(std::exchange(name, std::move(head.since)));
    if (head.mode != SaveMode::delta) break;
    if (chain.size() >= kMaxChain) {
      return invalid("at most {} deltas may follow each other; save a base", kMaxChain);
    }
  }
  Lineage lineage;
  for (const std::string& link : std::views::reverse(chain)) {
    WEIR_LET(const auto file, SnapshotFile::read(folder / link));
    if (file.totals().before != lineage.fingerprint_) {
      return invalid("snapshot {} does not follow the {} that is there now; save a base", link,
                     file.head().since);
    }
    WEIR_TRY(file.scan(std::bind_front(&Lineage::put, &lineage)));
    lineage.fingerprint_ = file.totals().after;
  }
  return lineage;
}

Status Lineage::put(Key key, std::span<const float> row) {
  if (row.empty()) {
    digests_.erase(key);
    return {};
  }
  WEIR_TRY(digests_.fit(size() + 1));
  digests_.put(key, std::bit_cast<std::array<float, 2>>(digest_of(key, row)));
  return {};
}

std::optional<std::uint64_t> Lineage::take(Key key) {
  const auto stored = digests_.find(key);
  if (stored.empty()) return std::nullopt;
  std::uint64_t digest = 0;
  std::memcpy(&digest, stored.data(), sizeof digest);
  digests_.erase(key);
  return digest;
}

}  // namespace weir::tables

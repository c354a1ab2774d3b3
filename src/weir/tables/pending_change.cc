#include "weir/tables/pending_change.h"

#include <algorithm>
#include <tuple>
#include <utility>

namespace weir::tables {

Result<PendingChange> PendingChange::read(const std::filesystem::path& path) {
  constexpr std::size_t kBlockBytes = 2 << 10;
  WEIR_LET(SnapshotFile file, SnapshotFile::read(path));
  PendingChange change(std::move(file));
  WEIR_TRY(change.file_.scan([&](Key key, std::span<const float> row) {
    const std::size_t offset = change.file_.offset_of(row);
    if (change.blocks_.empty() || offset >= change.blocks_.back().offset + kBlockBytes) {
      change.blocks_.emplace_back(key, offset);
    }
    return Status();
  }));
  return change;
}

std::optional<std::span<const float>> PendingChange::find(Key key) const {
  const auto after = std::ranges::upper_bound(blocks_, key, {}, &Block::first);
  if (after == blocks_.begin()) return std::nullopt;
  std::optional<std::span<const float>> found;
  const auto look = [&](Key stored, std::span<const float> row) {
    if (stored == key) found = row;
    return Status();
  };
  std::ignore = file_.scan(look, std::prev(after)->offset,
                           after == blocks_.end() ? std::string_view::npos : after->offset);
  return found;
}

Status PendingChange::for_each_piece(const std::function<Status(const Changes&)>& take) const {
  constexpr std::size_t kPieceBytes = 2 << 20;
  Changes piece;
  std::size_t start = 0;
  WEIR_TRY(file_.scan([&](Key key, std::span<const float> row) {
    piece.add(key, row);
    if (file_.offset_of(row) < start + kPieceBytes) return Status();
    start = file_.offset_of(row);
    return take(std::exchange(piece, {}));
  }));
  return take(piece);
}

}  // namespace weir::tables

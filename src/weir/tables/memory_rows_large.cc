// The changes of MemoryRows that go by way of a PendingChange.

#include <algorithm>
#include <tuple>

#include "weir/base/log.h"
#include "weir/tables/memory_rows.h"

namespace weir::tables {

Result<Outcome> MemoryRows::change_by_file(const std::filesystem::path& file,
                                           std::span<const Key> keys, const Edit& edit) {
  const std::scoped_lock lock(writing_);
  WEIR_TRY(check_writable());
  WEIR_LET(auto writer, SnapshotWriter::start(file, {name_, spec(), SaveMode::delta}));
  std::vector<std::size_t> added(maps_.size());
  WEIR_TRY(edit_rows(keys, edit, {}, added, std::bind_front(&SnapshotWriter::add, &writer)));
  auto pending = make_room(added, true)
                     .and_then([&] { return writer.finish({}); })
                     .and_then([&](std::uint64_t) { return PendingChange::read(file); });
  if (!pending) {
    settle();
    std::ignore = backing_->journal->finish_pending(name_);
    return std::unexpected(std::move(pending).error());
  }
  take_in(*std::move(pending));
  return Outcome::applied;
}

// Pulls see all of it from the start, since they look in the file first.
void MemoryRows::take_in(PendingChange pending) {
  {
    const std::scoped_lock lock(reading_);
    pending_ = std::move(pending);
  }
  if (const Status finished = finish_pending(); !finished) {
    log::error("table '{}' takes no changes until its last is written out: {}", name_,
               finished.error().message);
  }
}

Status MemoryRows::finish_pending() {
  if (!pending_) return {};
  Status written;
  const Status copied = catch_bad_alloc([&] {
    return pending_->for_each_piece([&](const Changes& piece) -> Status {
      if (written) written = backing_->journal->write(name_, {&piece, 1});
      return put_whatever_the_limit(piece);
    });
  });
  settle();
  WEIR_TRY(copied);
  WEIR_TRY(written);
  WEIR_TRY(backing_->journal->finish_pending(name_));
  std::unique_lock lock(reading_);
  const auto closed_unlocked = std::exchange(pending_, std::nullopt);
  lock.unlock();
  return {};
}

}  // namespace weir::tables

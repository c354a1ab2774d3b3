#include "weir/tables/memory_rows.h"

#include <absl/container/flat_hash_map.h>

#include <algorithm>
#include <array>
#include <cstring>
#include <shared_mutex>

namespace weir::tables {
namespace {

// A change that is worked out in memory is there three times: staged, in the journal's batch, and
// in its buffer. One larger than this goes by way of a file.
constexpr std::size_t kLargestInMemory = 16U << 20U;
constexpr std::size_t kCopiesInMemory = 3;

Error as_exhausted(Error error) { return {Code::exhausted, std::move(error.message)}; }

std::unexpected<Error> over_limit(std::uint64_t total, std::uint64_t limit) {
  return fail(Code::exhausted,
              "the new rows would bring tables to {} bytes of memory, and the limit is {}", total,
              limit);
}

std::unexpected<Error> was_dropped() { return fail(Code::not_found, "it has been dropped"); }

bool same_bits(std::span<const float> a, std::span<const float> b) {
  return a.size() == b.size() &&
         (a.empty() || std::memcmp(a.data(), b.data(), a.size_bytes()) == 0);
}

void count_row(const std::vector<RowMap>& maps, std::size_t width,
               std::vector<std::size_t>& counts) {
  for (std::size_t i = 0; i < maps.size(); ++i) counts[i] += maps[i].width() == width ? 1 : 0;
}

}  // namespace

MemoryRows::MemoryRows(std::string name, const Spec& spec, std::shared_ptr<Backing> backing)
    : Rows(spec), name_(std::move(name)), backing_(std::move(backing)) {
  const Layout& layout = accessor().layout();
  maps_.emplace_back(layout.stored);
  if (layout.brief != layout.stored) maps_.emplace_back(layout.brief);
}

// Calls use(index, row) for each key, while the row is still in the cache.
template <typename Use>
Status MemoryRows::with_rows(std::span<const Key> keys, Use use) const {
  constexpr std::size_t kAtOnce = 64;
  for (std::size_t first = 0; first < keys.size(); first += kAtOnce) {
    const auto some = keys.subspan(first, std::min(kAtOnce, keys.size() - first));
    std::array<std::span<const float>, kAtOnce> rows;
    for (const RowMap& map : maps_) map.find(some, rows);
    for (std::size_t i = 0; i < some.size(); ++i) WEIR_TRY(use(first + i, rows[i]));
  }
  return {};
}

Status MemoryRows::pull(std::span<const Key> keys, std::span<float> values,
                        std::span<std::uint8_t> found) {
  const std::size_t dim = spec().dim;
  const std::shared_lock lock(reading_);
  if (dropped_) return was_dropped();
  return with_rows(keys, [&](std::size_t i, std::span<const float> row) {
    if (pending_) row = pending_->find(keys[i]).value_or(row);
    found[i] = row.empty() ? 0 : 1;
    if (row.empty()) {
      std::ranges::fill(values.subspan(i * dim, dim), 0);
    } else {
      accessor().select(row, values.subspan(i * dim, dim));
    }
    return Status();
  });
}

// Changes that have been worked out, and are yet to be written.
struct MemoryRows::Staged {
  explicit Staged(std::size_t maps) : added(maps) {}

  [[nodiscard]] bool has_client_of(std::span<const PushId> others) const {
    return std::ranges::any_of(others, [&](const PushId& id) {
      return std::ranges::contains(ids, id.client, &PushId::client);
    });
  }

  // Done only when another change follows, so one that comes alone costs nothing more.
  void index() {
    for (; indexed < changes.size(); ++indexed) {
      latest.reserve(latest.size() + changes[indexed].size());
      changes[indexed].for_each([&](Key key, std::span<const float> row) { latest[key] = row; });
    }
  }

  std::vector<Change*> owners;
  std::vector<Changes> changes;
  std::vector<PushId> ids;
  std::vector<std::size_t> added;  // Rows, for each map.
  absl::flat_hash_map<Key, std::span<const float>> latest;
  std::size_t indexed = 0;
};

Result<Outcome> MemoryRows::change(std::span<const Key> keys, const Edit& edit,
                                   std::span<const PushId> ids) {
  constexpr std::size_t kRowOverhead = 32;
  const std::size_t bytes =
      keys.size() * (kRowOverhead + (accessor().layout().stored * sizeof(float)));
  if (bytes > kLargestInMemory && ids.empty() && std::ranges::is_sorted(keys)) {
    if (const auto file = backing_->journal->pending_file(name_)) {
      return change_by_file(*file, keys, edit);
    }
  }
  memory::Charge staging(memory::Use::executions);
  WEIR_TRY(staging.grow(kCopiesInMemory * bytes));
  Change mine{keys, &edit, ids};
  changes_.run(mine, std::bind_front(&MemoryRows::change_all, this));
  return mine.result.value_or(fail(Code::unavailable, "out of memory for the change"));
}

void MemoryRows::change_all(const std::vector<Change*>& group) {
  const std::scoped_lock lock(writing_);
  Staged staged(maps_.size());
  for (Change* change : group) {
    // Whether it is a retry depends on how its client's earlier push ends.
    if (staged.has_client_of(change->ids)) write(staged);
    if (auto outcome = stage(*change, staged); outcome == Outcome::applied) {
      staged.owners.push_back(change);
    } else {
      change->result = std::move(outcome);
    }
  }
  write(staged);
}

// Adds to `staged` only if the outcome is `applied`.
Result<Outcome> MemoryRows::stage(const Change& change, Staged& staged) {
  WEIR_TRY(check_writable());
  for (const PushId& id : change.ids) {
    WEIR_LET(const bool seen, receipts_.has(id));
    if (seen) return Outcome::duplicate;
  }
  staged.index();
  Changes changes;
  std::vector<std::size_t> added = staged.added;
  const Newer newer = [&](Key key) {
    const auto found = staged.latest.find(key);
    return found != staged.latest.end() ? std::optional(found->second) : std::nullopt;
  };
  WEIR_TRY(edit_rows(change.keys, *change.edit, staged.latest.empty() ? nullptr : newer, added,
                     [&](Key key, std::span<const float> row) {
                       changes.add(key, row);
                       return Status();
                     }));
  if (changes.size() == 0 && change.ids.empty()) return Outcome::applied;
  WEIR_TRY(make_room(added, true));
  staged.added = std::move(added);
  staged.changes.push_back(std::move(changes));
  staged.ids.append_range(change.ids);
  return Outcome::applied;
}

Status MemoryRows::edit_rows(std::span<const Key> keys, const Edit& edit, const Newer& newer,
                             std::vector<std::size_t>& added, const Visit& keep) {
  constexpr std::size_t kBetweenChecks = 1024;
  Row row;
  return with_rows(keys, [&](std::size_t i, std::span<const float> old) -> Status {
    if (newer) old = newer(keys[i]).value_or(old);
    row.assign(old.begin(), old.end());
    WEIR_TRY(edit(i, row));
    if (row.size() != old.size()) count_row(maps_, row.size(), added);
    if (i % kBetweenChecks == kBetweenChecks - 1) WEIR_TRY(check_growth(added));
    return same_bits(row, old) ? Status() : keep(keys[i], row);
  });
}

Status MemoryRows::check_writable() { return dropped_ ? was_dropped() : finish_pending(); }

void MemoryRows::write(Staged& staged) {
  Status written;
  if (!staged.changes.empty()) {
    staged.changes.back().receipts = receipts_.plan(staged.ids);
    written = backing_->journal->write(name_, staged.changes);
  }
  if (written) std::ranges::for_each(staged.changes, std::bind_front(&MemoryRows::commit, this));
  settle();
  for (Change* owner : staged.owners) {
    owner->result = written.transform([] { return Outcome::applied; });
  }
  staged = Staged(maps_.size());
}

Status MemoryRows::check_room(std::span<const Key> keys) {
  const std::shared_lock lock(reading_);
  if (dropped_) return was_dropped();
  std::vector<std::size_t> added(maps_.size());
  WEIR_TRY(with_rows(keys, [&](std::size_t, std::span<const float> row) {
    added.back() += row.empty() ? 1 : 0;
    return Status();
  }));
  return check_growth(added);
}

std::uint64_t MemoryRows::bytes_with(const std::vector<std::size_t>& added) const {
  std::uint64_t bytes = 0;
  for (std::size_t i = 0; i < maps_.size(); ++i) {
    bytes += maps_[i].bytes_for(maps_[i].size() + added[i]);
  }
  return bytes;
}

Status MemoryRows::check_growth(const std::vector<std::size_t>& added) const {
  const std::uint64_t held = bytes_;
  const std::uint64_t growth = std::max(bytes_with(added), held) - held;
  const std::uint64_t total = backing_->bytes + growth;
  const auto limit = backing_->max_bytes;
  if (growth > 0 && limit && total > *limit) return over_limit(total, *limit);
  return memory::check_room(memory::Use::tables, growth).transform_error(as_exhausted);
}

// Claims memory for more rows, unless it fails. settle() gives back what was not used.
Status MemoryRows::make_room(const std::vector<std::size_t>& added, bool limited) {
  const std::uint64_t bytes = std::max(bytes_with(added), bytes_.load());
  const std::uint64_t growth = bytes - bytes_;
  const auto grow = [&](std::uint64_t total) -> Status {
    const auto limit = backing_->max_bytes;
    if (limited && growth > 0 && limit && total > *limit) return over_limit(total, *limit);
    if (limited) WEIR_TRY(charge_.resize(bytes).transform_error(as_exhausted));
    for (std::size_t i = 0; i < maps_.size(); ++i) {
      if (maps_[i].has_room(maps_[i].size() + added[i])) continue;
      const std::scoped_lock lock(reading_);
      WEIR_TRY(maps_[i].fit(maps_[i].size() + added[i]));
    }
    return {};
  };
  const Status grown = grow(backing_->bytes += growth);
  if (grown) {
    bytes_ = bytes;
  } else {
    backing_->bytes -= growth;
  }
  charge_.set(static_cast<std::int64_t>(bytes_.load()));
  return grown;
}

void MemoryRows::commit(const Changes& changes) {
  receipts_.apply(changes.receipts);
  // The rows have left the cache during the write, and come back far sooner together.
  if (constexpr std::size_t kMostCached = 4096; changes.size() <= kMostCached) {
    std::vector<Key> keys;
    changes.for_each([&](Key key, std::span<const float>) { keys.push_back(key); });
    std::ignore = with_rows(keys, [](std::size_t, std::span<const float>) { return Status(); });
  }
  const std::scoped_lock lock(reading_);
  changes.for_each([&](Key key, std::span<const float> row) {
    for (RowMap& map : maps_) {
      if (map.width() == row.size()) {
        map.put(key, row);
      } else {
        map.erase(key);
      }
    }
  });
}

void MemoryRows::settle() {
  Usage usage;
  for (const RowMap& map : maps_) {
    usage.rows += map.size();
    usage.bytes += map.bytes_for(map.size());
  }
  count_ = usage.rows;
  const std::uint64_t freed = bytes_.exchange(usage.bytes) - usage.bytes;
  if (freed == 0) return;
  charge_.set(static_cast<std::int64_t>(usage.bytes));
  backing_->bytes -= freed;
  const std::scoped_lock lock(reading_);
  for (RowMap& map : maps_) std::ignore = map.fit(map.size());  // A failure only keeps spare room.
  if (freed > kLargestInMemory / 16) std::ranges::for_each(maps_, &RowMap::release_spare);
}

Status MemoryRows::scan(const Visit& visit) {
  const std::scoped_lock lock(writing_);
  if (dropped_) return was_dropped();
  for (const RowMap& map : maps_) {
    for (std::size_t i = 0; i < map.size(); ++i) WEIR_TRY(visit(map.key_at(i), map.row_at(i)));
  }
  return {};
}

bool MemoryRows::applied(const PushId& id) {
  const std::scoped_lock lock(writing_);
  return receipts_.has(id).value_or(false);
}

Status MemoryRows::put_whatever_the_limit(const Changes& changes) {
  std::vector<std::size_t> added(maps_.size());
  bool sound = true;
  changes.for_each([&](Key key, std::span<const float> row) {
    const auto map = std::ranges::find(maps_, row.size(), &RowMap::width);
    sound = sound && (row.empty() || map != maps_.end());
    if (map != maps_.end() && map->find(key).empty()) ++added[map - maps_.begin()];
  });
  if (!sound) return fail(Code::internal, "a stored row has the wrong width");
  WEIR_TRY(make_room(added, false));
  commit(changes);
  return {};
}

Status MemoryRows::restore() {
  WEIR_TRY(
      backing_->journal->replay(name_, std::bind_front(&MemoryRows::put_whatever_the_limit, this)));
  settle();
  const auto file = backing_->journal->pending_file(name_);
  if (std::error_code absent; !file || !std::filesystem::exists(*file, absent)) return {};
  auto pending = PendingChange::read(*file);
  if (!pending) return fail(Code::internal, "{}", pending.error().message);
  take_in(*std::move(pending));
  return {};
}

Status MemoryRows::drop() {
  const std::scoped_lock lock(writing_);
  WEIR_TRY(backing_->journal->drop(name_));
  {
    const std::scoped_lock exclusive(reading_);
    dropped_ = true;
    maps_.clear();
    pending_.reset();
  }
  settle();
  return {};
}

}  // namespace weir::tables

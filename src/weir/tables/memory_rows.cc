#include "weir/tables/memory_rows.h"

#include <absl/container/flat_hash_map.h>

#include <algorithm>
#include <array>
#include <cstring>
#include <shared_mutex>

namespace weir::tables {
namespace {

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
  if (dropped_) return was_dropped();
  for (const PushId& id : change.ids) {
    WEIR_LET(const bool seen, receipts_.has(id));
    if (seen) return Outcome::duplicate;
  }
  staged.index();
  Changes changes;
  std::vector<std::size_t> added = staged.added;
  Row row;
  const auto edit = [&](std::size_t i, std::span<const float> old) -> Status {
    const auto newer = staged.latest.find(change.keys[i]);
    if (newer != staged.latest.end()) old = newer->second;
    row.assign(old.begin(), old.end());
    WEIR_TRY((*change.edit)(i, row));
    if (!same_bits(row, old)) changes.add(change.keys[i], row);
    if (row.size() != old.size()) count_row(maps_, row.size(), added);
    return {};
  };
  WEIR_TRY(with_rows(change.keys, edit));
  if (changes.size() == 0 && change.ids.empty()) return Outcome::applied;
  WEIR_TRY(make_room(added, backing_->max_bytes));
  staged.added = std::move(added);
  staged.changes.push_back(std::move(changes));
  staged.ids.append_range(change.ids);
  return Outcome::applied;
}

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

// Claims memory for more rows, unless it fails. settle() gives back what was not used.
Status MemoryRows::make_room(const std::vector<std::size_t>& added,
                             std::optional<std::uint64_t> max_bytes) {
  std::uint64_t bytes = 0;
  for (std::size_t i = 0; i < maps_.size(); ++i) {
    bytes += maps_[i].bytes_for(maps_[i].size() + added[i]);
  }
  const std::uint64_t growth = bytes - bytes_;
  if (growth == 0) return {};
  const auto grow = [&](std::uint64_t total) -> Status {
    if (max_bytes && total > *max_bytes) {
      return fail(Code::exhausted,
                  "the new rows would bring tables to {} bytes of memory, and the limit is {}",
                  total, *max_bytes);
    }
    const std::scoped_lock lock(reading_);
    for (std::size_t i = 0; i < maps_.size(); ++i) {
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
  backing_->bytes -= freed;
  const std::scoped_lock lock(reading_);
  for (RowMap& map : maps_) std::ignore = map.fit(map.size());  // A failure only keeps spare room.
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

Status MemoryRows::restore() {
  return backing_->journal->replay(name_, [this](const Changes& changes) -> Status {
    std::vector<std::size_t> added(maps_.size());
    changes.for_each([&](Key, std::span<const float> row) { count_row(maps_, row.size(), added); });
    if (std::ranges::fold_left(added, std::size_t{0}, std::plus()) != changes.size()) {
      return fail(Code::internal, "a stored row has the wrong width");
    }
    WEIR_TRY(make_room(added, std::nullopt));
    commit(changes);
    settle();
    return {};
  });
}

Status MemoryRows::drop() {
  const std::scoped_lock lock(writing_);
  WEIR_TRY(backing_->journal->drop(name_));
  {
    const std::scoped_lock exclusive(reading_);
    dropped_ = true;
    maps_.clear();
  }
  settle();
  return {};
}

}  // namespace weir::tables

#include "weir/tables/table.h"

#include <algorithm>
#include <cmath>
#include <random>
#include <ranges>
#include <shared_mutex>

#include "weir/tables/kernels.h"
#include "weir/tables/merge.h"
#include "weir/tables/mix.h"

namespace weir::tables {
namespace {

constexpr std::size_t kMaxClientLength = 128;

// The most floats, state included, that one push or pull may touch: 1 GiB.
constexpr std::size_t kMaxTouchedValues = 1U << 28U;

// A pull of so many bytes is refused beforehand if its new rows won't fit.
constexpr std::size_t kWorthChecking = 1U << 20U;

std::vector<Key> distinct(std::vector<Key> keys) {
  std::ranges::sort(keys);
  keys.erase(std::ranges::unique(keys).begin(), keys.end());
  return keys;
}

std::uint64_t fresh_luck() {
  thread_local std::uint64_t state = mix(std::random_device()());
  return mix(++state);
}

Status check_pull_size(std::size_t keys, const Layout& layout) {
  const std::size_t most =
      std::min(kMaxPulledValues / layout.pulled, kMaxTouchedValues / layout.stored);
  if (keys <= most) return {};
  return fail(Code::too_large, "a pull may have {} keys of this width, got {}", most, keys);
}

}  // namespace

Counters Table::counters() const {
  return {rows_->resident(), pulls_, pulled_keys_, misses_, pushes_, pushed_keys_};
}

Result<std::uint64_t> Table::count() { return named(rows_->count()); }

Result<std::span<const Key>> Table::stored_keys(std::span<const Key> keys) const {
  if (spec().kind == Kind::sparse) return keys;
  if (keys.empty()) return std::span(&kDenseKey, 1);
  return named<std::span<const Key>>(
      invalid("it is dense, so it takes no keys; got {}", keys.size()));
}

Result<Outcome> Table::change(std::span<const Key> keys, const Rows::Edit& edit,
                              std::span<const PushId> ids) {
  const std::shared_lock lock(changing_);
  return named(rows_->change(keys, edit, ids));
}

Status Table::exclusively(const std::function<Status(Rows&)>& work) {
  const std::scoped_lock lock(changing_);
  return named(work(*rows_));
}

Result<Pulled> Table::pull(std::span<const Key> keys, Missing missing) {
  WEIR_LET(const auto stored, stored_keys(keys));
  WEIR_TRY(named(check_pull_size(stored.size(), layout())));
  const std::size_t bytes = stored.size() * spec().dim * sizeof(float);
  if (missing == Missing::create && bytes > kWorthChecking && rows_->accessor().admits({}, 0)) {
    WEIR_TRY(named(rows_->check_room(distinct({stored.begin(), stored.end()}))));
  }
  Pulled pulled;
  WEIR_TRY(named(pulled.charge.grow(bytes)));
  pulled.values.resize(stored.size() * spec().dim);
  pulled.found.resize(stored.size());
  WEIR_TRY(pull_into(keys, pulled.values, pulled.found, missing));
  return pulled;
}

Status Table::pull_into(std::span<const Key> keys, std::span<float> values,
                        std::span<std::uint8_t> found, Missing missing) {
  WEIR_LET(keys, stored_keys(keys));
  WEIR_TRY(named(rows_->pull(keys, values, found)));
  if (spec().kind == Kind::dense && found[0] == 0) {
    // Its row is stored at the first push, and until then is as it will start.
    Row row;
    rows_->accessor().create(kDenseKey, row);
    rows_->accessor().select(row, values);
    found[0] = 1;
  }
  const auto misses = static_cast<std::uint64_t>(std::ranges::count(found, 0));
  if (misses > 0 && missing == Missing::create) WEIR_TRY(create_missing(keys, values, found));
  ++pulls_;
  pulled_keys_ += keys.size();
  misses_ += misses;
  return {};
}

Status Table::create_missing(std::span<const Key> keys, std::span<float> values,
                             std::span<std::uint8_t> found) {
  const Accessor& accessor = rows_->accessor();
  if (!accessor.admits({}, 0)) return {};
  std::vector<Key> absent;
  for (std::size_t i = 0; i < keys.size(); ++i) {
    if (found[i] == 0) absent.push_back(keys[i]);
  }
  absent = distinct(std::move(absent));
  WEIR_TRY(change(absent, [&](std::size_t i, Row& row) {
    if (row.empty()) accessor.create(absent[i], row);
    return Status();
  }));
  return named(rows_->pull(keys, values, found));
}

Status Table::check_rows(std::span<const Key> keys, std::span<const float> values,
                         std::size_t width) const {
  if (values.size() != keys.size() * width) {
    return invalid("{} rows of width {} need {} values, got {}", keys.size(), width,
                   keys.size() * width, values.size());
  }
  if (all_finite(values)) return {};
  const auto at = static_cast<std::size_t>(
      std::ranges::find_if_not(values, [](float x) { return std::isfinite(x); }) - values.begin());
  const std::string row =
      spec().kind == Kind::dense ? "" : std::format(" of key {}", keys[at / width]);
  return invalid("values must be finite, but element {}{} is {}", at % width, row, values[at]);
}

Status Table::check_push(std::span<const PushId> ids, std::span<const Key> keys,
                         std::span<const float> values) const {
  WEIR_LET(keys, stored_keys(keys));
  const std::size_t width = layout().pushed;
  for (const PushId& id : ids) {
    if (id.client.empty() || id.client.size() > kMaxClientLength) {
      return named<void>(invalid("a client's name must have 1 to {} bytes, got {}",
                                 kMaxClientLength, id.client.size()));
    }
  }
  WEIR_TRY(named(check_rows(keys, values, width)));
  for (std::size_t i = 0; i < keys.size(); ++i) {
    if (const Status sound = rows_->accessor().check(values.subspan(i * width, width)); !sound) {
      return named<void>(std::unexpected(sound.error().within(std::format("key {}", keys[i]))));
    }
  }
  return {};
}

Result<Outcome> Table::push(std::span<const Key> keys, std::span<const float> values,
                            const std::optional<PushId>& id) {
  return push_for(id ? std::span(&*id, 1) : std::span<const PushId>(), keys, values);
}

Result<Outcome> Table::push_for(std::span<const PushId> ids, std::span<const Key> keys,
                                std::span<const float> values) {
  WEIR_TRY(check_push(ids, keys, values));
  WEIR_LET(keys, stored_keys(keys));
  const Accessor& accessor = rows_->accessor();
  const Merged merged =
      merge_rows(keys, values, layout().pushed, std::bind_front(&Accessor::merge, &accessor));
  // A retry must draw as the first attempt did, or it would have a second chance of admission.
  const std::uint64_t luck =
      ids.empty() ? fresh_luck() : mix(std::hash<std::string>()(ids[0].client)) + ids[0].sequence;
  const auto edit = [&](std::size_t i, Row& row) -> Status {
    const Key key = merged.keys[i];
    if (row.empty()) {
      if (!accessor.admits(merged.row(i), uniform(mix(mix(luck) ^ key)))) return {};
      accessor.create(key, row);
    }
    accessor.update(key, row, merged.row(i));
    if (all_finite(row)) return {};
    return invalid("the push would overflow the row of key {}, which must stay finite", key);
  };
  WEIR_LET(const Outcome outcome, change(merged.keys, edit, ids));
  if (outcome == Outcome::applied) {
    ++pushes_;
    pushed_keys_ += keys.size();
  }
  return outcome;
}

Status Table::assign(std::span<const Key> keys, std::span<const float> values) {
  WEIR_LET(const auto stored, stored_keys(keys));
  WEIR_TRY(named(check_rows(stored, values, spec().dim)));
  return assign(keys, [&](std::size_t index, std::span<float> row) {
    std::ranges::copy(values.subspan(index * row.size(), row.size()), row.begin());
  });
}

Status Table::assign(std::span<const Key> keys, const ReadRow& read) {
  WEIR_LET(keys, stored_keys(keys));
  std::vector<float> values(spec().dim);
  std::vector<std::size_t> places(keys.size());
  for (std::size_t i = 0; i < keys.size(); ++i) {
    read(i, values);
    WEIR_TRY(named(check_rows(keys.subspan(i, 1), values, values.size())));
    places[keys.size() - 1 - i] = i;
  }
  // From the last, so that of a repeated key, that is the one left.
  const auto key_at = [&](std::size_t place) { return keys[place]; };
  std::ranges::stable_sort(places, {}, key_at);
  places.erase(std::ranges::unique(places, {}, key_at).begin(), places.end());
  const auto sorted = places | std::views::transform(key_at) | std::ranges::to<std::vector>();
  WEIR_TRY(change(sorted, [&](std::size_t i, Row& row) {
    if (row.empty()) rows_->accessor().create(sorted[i], row);
    read(places[i], values);
    rows_->accessor().assign(row, values);
    return Status();
  }));
  return {};
}

Result<std::uint64_t> Table::erase(std::span<const Key> keys) {
  if (spec().kind == Kind::dense) {
    return named<std::uint64_t>(invalid("it is dense, so it has no rows to erase"));
  }
  const std::vector<Key> doomed = distinct({keys.begin(), keys.end()});
  std::vector<bool> dropped(doomed.size());
  WEIR_TRY(change(doomed, [&](std::size_t i, Row& row) {
    dropped[i] = !row.empty();
    row.clear();
    return Status();
  }));
  return std::ranges::count(dropped, true);
}

Result<std::uint64_t> Table::shrink() {
  std::vector<bool> dropped;
  const auto age = [&](Rows& rows) -> Status {
    std::vector<Key> keys;
    Row trial;
    WEIR_TRY(rows.scan([&](Key key, std::span<const float> row) {
      trial.assign(row.begin(), row.end());
      if (!rows.accessor().shrink(trial) || !std::ranges::equal(trial, row)) keys.push_back(key);
      return Status();
    }));
    std::ranges::sort(keys);
    dropped.resize(keys.size());
    const auto edit = [&](std::size_t i, Row& row) {
      dropped[i] = !row.empty() && !rows.accessor().shrink(row);
      if (dropped[i]) row.clear();
      return Status();
    };
    WEIR_TRY(rows.change(keys, edit, {}));
    return {};
  };
  WEIR_TRY(exclusively(age));
  return std::ranges::count(dropped, true);
}

}  // namespace weir::tables

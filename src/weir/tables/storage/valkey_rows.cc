#include "weir/tables/storage/valkey_rows.h"

#include <algorithm>
#include <utility>
#include <vector>

#include "weir/tables/storage/valkey_change.h"

namespace weir::storage::valkey {
namespace {

constexpr std::size_t kCacheBytes = 64U << 20U;
constexpr std::size_t kFetchBytes = 8U << 20U;  // Asked of Valkey at a time.

}  // namespace

SharedRows::SharedRows(std::shared_ptr<Cluster> cluster, std::string name, const Record& record,
                       Duration staleness)
    : Rows(record.spec),
      buckets_(std::move(cluster), std::move(name), record),
      cache_(accessor().layout().pulled, staleness, kCacheBytes) {}

Status SharedRows::pull(std::span<const tables::Key> keys, std::span<float> values,
                        std::span<std::uint8_t> found) {
  WEIR_TRY(buckets_.check_not_dropped());
  const std::size_t dim = accessor().layout().pulled;
  const auto values_at = [&](std::size_t place) { return values.subspan(place * dim, dim); };
  std::ranges::fill(values, 0.0F);

  std::vector<tables::Key> wanted;
  std::vector<std::size_t> places;
  std::unique_lock lock(mutex_);
  const Time asked = Clock::now();
  for (std::size_t place = 0; place < keys.size(); ++place) {
    const auto answer = cache_.look_up(keys[place], asked, values_at(place));
    found[place] = answer == Cache::Answer::present ? 1 : 0;
    if (answer != Cache::Answer::unknown) continue;
    wanted.push_back(keys[place]);
    places.push_back(place);
  }
  lock.unlock();

  WEIR_TRY(fetch(wanted, [&](std::size_t i, const tables::Row& row) {
    found[places[i]] = row.empty() ? 0 : 1;
    if (!row.empty()) accessor().select(row, values_at(places[i]));
    return Status();
  }));

  lock.lock();
  for (const std::size_t place : places) {
    cache_.keep(keys[place], asked, found[place] != 0 ? values_at(place) : std::span<float>());
  }
  return {};
}

Result<tables::Outcome> SharedRows::change(std::span<const tables::Key> keys, const Edit& edit,
                                           std::span<const tables::PushId> ids) {
  WEIR_TRY(buckets_.check_not_dropped());
  if (ids.size() > 1) return fail(Code::unsupported, "sync mode needs the embedded store");
  const tables::PushId* id = ids.empty() ? nullptr : &ids.front();
  auto outcome = change_rows(buckets_, accessor().layout(), keys, edit, id);

  // Whatever the outcome: a failure may be partial, and a duplicate another replica's doing.
  const std::scoped_lock lock(mutex_);
  const Time now = Clock::now();
  for (const tables::Key key : keys) cache_.forget(key, now);
  return outcome;
}

Status SharedRows::scan(const Visit& visit) {
  for (std::size_t bucket = 0; bucket < bucket_count(spec()); ++bucket) {
    WEIR_LET(const auto keys, buckets_.keys(bucket));
    WEIR_TRY(fetch(keys, [&](std::size_t place, const tables::Row& row) {
      return row.empty() ? Status() : visit(keys[place], row);
    }));
  }
  return {};
}

tables::Usage SharedRows::resident() const {
  const std::scoped_lock lock(mutex_);
  return cache_.usage();
}

Status SharedRows::fetch(std::span<const tables::Key> keys, const Take& take) {
  const tables::Layout& layout = accessor().layout();
  const std::size_t step = 1 + (kFetchBytes / (sizeof(Reply) + (layout.stored * sizeof(float))));
  tables::Row row;
  for (std::size_t first = 0; first < keys.size(); first += step) {
    const auto some = keys.subspan(first, std::min(step, keys.size() - first));
    const auto shares = share_out(some, spec());
    std::vector<Reading> readings;
    for (const auto& [bucket, places] : shares) {
      Words& fields = readings.emplace_back(bucket).fields;
      for (const std::size_t place : places) fields.push_back(row_field(some[place]));
    }
    WEIR_LET(const auto values, buckets_.read(std::move(readings)));
    for (std::size_t i = 0; i < shares.size(); ++i) {
      for (std::size_t j = 0; j < values[i].size(); ++j) {
        const std::size_t place = shares[i].places[j];
        WEIR_TRY(decode_row(some[place], values[i][j], layout, row));
        WEIR_TRY(take(first + place, row));
      }
    }
  }
  return {};
}

}  // namespace weir::storage::valkey

#include "weir/tables/storage/valkey_buckets.h"

#include <algorithm>
#include <chrono>
#include <format>
#include <iterator>
#include <optional>
#include <random>
#include <utility>

#include "weir/base/text.h"
#include "weir/tables/storage/valkey_catalog.h"
#include "weir/tables/storage/valkey_swap_lua.h"

namespace weir::storage::valkey {

std::vector<Share> share_out(std::span<const tables::Key> keys, const tables::Spec& spec) {
  std::vector<std::pair<std::size_t, std::size_t>> order;
  order.reserve(keys.size());
  for (const tables::Key key : keys) order.emplace_back(bucket_of(key, spec), order.size());
  std::ranges::sort(order);

  std::vector<Share> shares;
  for (const auto& [bucket, place] : order) {
    if (shares.empty() || shares.back().bucket != bucket) shares.push_back({bucket});
    shares.back().places.push_back(place);
  }
  return shares;
}

std::string take_ticket() {
  thread_local const auto writer = std::random_device()();
  const std::chrono::nanoseconds time = std::chrono::system_clock::now().time_since_epoch();
  return std::format("{:020}{:010}", time.count(), writer);
}

Buckets::Buckets(std::shared_ptr<Cluster> cluster, std::string name, Record record)
    : cluster_(std::move(cluster)), name_(std::move(name)), record_(std::move(record)) {}

Status Buckets::check_not_dropped() const {
  if (dropped_) return fail(Code::not_found, "it has been dropped");
  return {};
}

Result<std::vector<Words>> Buckets::read(std::vector<Reading> readings) {
  std::vector<Command> commands;
  commands.reserve(readings.size());
  for (auto& [bucket, fields] : readings) {
    fields.emplace_back(kCountField);
    commands.emplace_back("HMGET", bucket_key(record_.id, bucket), fields);
  }
  WEIR_LET(auto replies, cluster_->run_all(std::move(commands)));

  std::vector<Words> values(readings.size());
  for (std::size_t i = 0; i < readings.size(); ++i) {
    auto& items = replies[i].items;
    if (items.size() != readings[i].fields.size() || items.back().kind == Reply::Kind::nil) {
      return std::unexpected(explain_missing(readings[i].bucket));
    }
    items.pop_back();
    for (Reply& item : items) {
      if (item.kind != Reply::Kind::nil && item.text.empty()) {
        return fail(Code::internal, "{} in Valkey has an empty value, which Weir never writes",
                    bucket_key(record_.id, readings[i].bucket));
      }
      values[i].push_back(std::move(item.text));
    }
  }
  return values;
}

// Not HSCAN, whose cursor means nothing to the node that a bucket may move to meanwhile.
Result<std::vector<tables::Key>> Buckets::keys(std::size_t bucket) {
  WEIR_LET(const Reply fields, cluster_->run_one({"HKEYS", bucket_key(record_.id, bucket)}));
  if (fields.items.empty()) return std::unexpected(explain_missing(bucket));
  std::vector<tables::Key> keys;
  for (const Reply& field : fields.items) {
    if (const auto key = key_of_field(field.text)) keys.push_back(*key);
  }
  return keys;
}

Result<std::uint64_t> Buckets::count() {
  std::vector<Command> commands;
  commands.reserve(bucket_count(record_.spec));
  for (std::size_t bucket = 0; bucket < bucket_count(record_.spec); ++bucket) {
    commands.emplace_back("HGET", bucket_key(record_.id, bucket), Words{kCountField});
  }
  WEIR_LET(const auto replies, cluster_->run_all(std::move(commands)));
  std::uint64_t total = 0;
  for (std::size_t bucket = 0; bucket < replies.size(); ++bucket) {
    const auto rows = parse_number<std::uint64_t>(replies[bucket].text);
    if (!rows) return std::unexpected(explain_missing(bucket));
    total += *rows;
  }
  return total;
}

std::vector<std::expected<Verdict, Failure>> Buckets::try_swaps(std::vector<Swap> swaps,
                                                                const std::string& ticket) {
  static const Script script(kSwapLua);
  std::vector<Command> commands;
  for (auto& [bucket, triples] : swaps) {
    Command& command = commands.emplace_back(script, bucket_key(record_.id, bucket), Words{ticket});
    std::ranges::move(triples, std::back_inserter(command.words));
  }

  std::vector<std::expected<Verdict, Failure>> verdicts;
  std::optional<Error> missing;
  for (const Outcome& outcome : cluster_->run(std::move(commands))) {
    if (!outcome) {
      verdicts.emplace_back(std::unexpect, outcome.error());
    } else if (outcome->text == "swapped") {
      verdicts.emplace_back(Verdict::swapped);
    } else if (outcome->text == "outdated") {
      verdicts.emplace_back(Verdict::outdated);
    } else if (outcome->text == "reserved") {
      verdicts.emplace_back(Verdict::reserved);
    } else {
      if (!missing) missing = explain_missing(swaps[verdicts.size()].bucket);
      verdicts.emplace_back(std::unexpect, Failure{*missing});
    }
  }
  return verdicts;
}

Error Buckets::explain_missing(std::size_t bucket) {
  const auto current = Catalog(cluster_).find(name_);
  if (!current) return current.error();
  const std::optional<Record>& record = *current;
  if (!record || record->id != record_.id) note_dropped();
  if (const auto alive = check_not_dropped(); !alive) return alive.error();
  return {Code::internal,
          std::format("Valkey has lost {}, which held some of its rows: a node has restarted "
                      "without its data, or evicted it. Restore the node, or drop the table and "
                      "load a snapshot",
                      bucket_key(record_.id, bucket))};
}

}  // namespace weir::storage::valkey

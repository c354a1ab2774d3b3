#include "weir/tables/storage/valkey_catalog.h"

#include <algorithm>
#include <format>
#include <random>
#include <tuple>

#include "weir/base/log.h"

namespace weir::storage::valkey {
namespace {

constexpr const char* kCatalogKey = "weir:tables";

// Gives the name's record, if it has one. Writing it again makes the call wait for a replica, which
// may not have confirmed the attempt that made it.
constexpr std::string_view kConfirmLua = R"lua(
local record = redis.call('HGET', KEYS[1], ARGV[1])
if record then redis.pcall('HSET', KEYS[1], ARGV[1], record) end
return record
)lua";

// Gives the name's record, which is the one offered unless it already had one.
constexpr std::string_view kRegisterLua = R"lua(
redis.call('HSETNX', KEYS[1], ARGV[1], ARGV[2])
return redis.call('HGET', KEYS[1], ARGV[1])
)lua";

// Leaves ".ID", which no name can be, until the buckets are gone. A server that is out of memory
// allows this, because it starts by deleting.
constexpr std::string_view kUnregisterLua = R"lua(
local record = redis.call('HGET', KEYS[1], ARGV[1])
if not record then return 0 end
redis.call('HDEL', KEYS[1], ARGV[1])
local id = string.match(record, '^1 (%x+) ')
if id then redis.call('HSET', KEYS[1], '.' .. id, 'dropped') end
return 1
)lua";

std::string new_table_id() {
  std::random_device random;
  return std::format("{:08x}{:08x}", random(), random());
}

}  // namespace

Result<std::optional<Record>> Catalog::find(const std::string& name) const {
  WEIR_LET(const Reply reply, cluster_->run_one({"HGET", kCatalogKey, {name}}));
  if (reply.kind == Reply::Kind::nil) return std::nullopt;
  return decode_record(reply.text);
}

Result<std::vector<std::string>> Catalog::names() const {
  WEIR_LET(const Reply fields, cluster_->run_one({"HKEYS", kCatalogKey}));
  std::vector<std::string> names;
  for (const Reply& field : fields.items) {
    if (tables::check_name("table", field.text)) names.push_back(field.text);
  }
  std::ranges::sort(names);
  return names;
}

// The buckets come first, so that no replica ever finds a table that is half made.
Result<Record> Catalog::create(const std::string& name, const tables::Spec& spec) const {
  static const Script register_table(kRegisterLua);
  static const Script confirm_table(kConfirmLua);
  WEIR_LET(const Reply existing, cluster_->run_one({confirm_table, kCatalogKey, {name}}));
  if (existing.kind != Reply::Kind::nil) return decode_record(existing.text);
  sweep();

  const Record offered{new_table_id(), spec};
  if (const auto made = make_buckets(offered); !made) {
    std::ignore = remove_buckets(offered.id);
    return std::unexpected(made.error());
  }
  const std::string text = encode_record(offered);
  const Outcome winner = cluster_->run({{register_table, kCatalogKey, {name, text}}}).front();
  const bool unused = winner ? winner->text != text : !winner.error().in_doubt;
  if (unused) std::ignore = remove_buckets(offered.id);
  if (!winner) return std::unexpected(winner.error().error);
  return decode_record(winner->text);
}

Result<bool> Catalog::drop(const std::string& name) const {
  static const Script unregister_table(kUnregisterLua);
  WEIR_LET(const Reply dropped, cluster_->run_one({unregister_table, kCatalogKey, {name}}));
  sweep();
  return dropped.integer == 1;
}

void Catalog::sweep() const {
  const auto swept = [&]() -> Status {
    WEIR_LET(const Reply fields, cluster_->run_one({"HKEYS", kCatalogKey}));
    for (const Reply& field : fields.items) {
      if (!field.text.starts_with('.')) continue;
      WEIR_TRY(remove_buckets(field.text.substr(1)));
      WEIR_TRY(cluster_->run_one({"HDEL", kCatalogKey, {field.text}}));
    }
    return {};
  }();
  if (!swept) log::warning("rows of dropped tables will be freed later: {}", swept.error().message);
}

Status Catalog::make_buckets(const Record& record) const {
  std::vector<Command> commands;
  commands.reserve(bucket_count(record.spec));
  for (std::size_t bucket = 0; bucket < bucket_count(record.spec); ++bucket) {
    commands.emplace_back("HSET", bucket_key(record.id, bucket), Words{kCountField, "0"});
  }
  WEIR_TRY(cluster_->run_all(std::move(commands)));
  return {};
}

Status Catalog::remove_buckets(std::string_view id) const {
  std::vector<Command> commands;
  commands.reserve(kSparseBuckets);
  for (std::size_t bucket = 0; bucket < kSparseBuckets; ++bucket) {
    commands.emplace_back("UNLINK", bucket_key(id, bucket));
  }
  WEIR_TRY(cluster_->run_all(std::move(commands)));
  return {};
}

}  // namespace weir::storage::valkey

#include "weir/tables/tables.h"

#include <algorithm>
#include <ranges>

#include "weir/base/cpu.h"
#include "weir/base/text.h"
#include "weir/tables/memory_store.h"

namespace weir::tables {
namespace {

// A remote store keeps a thread waiting, so there are more than cores.
std::size_t lane_threads() { return static_cast<std::size_t>(std::max(4, usable_cores())); }

}  // namespace

Tables::Tables() : Tables(make_memory_store(std::make_unique<Journal>(), std::nullopt), {}) {}

Tables::Tables(std::unique_ptr<Store> store, std::filesystem::path snapshot_folder,
               std::size_t least_writers)
    : store_(std::move(store)),
      snapshot_folder_(std::move(snapshot_folder)),
      readers_("weir-pull", lane_threads()),
      writers_("weir-push", std::max(lane_threads(), least_writers)) {}

Status Tables::submit(Lane lane, const std::string& table, TablePool::Task task) {
  return (lane == Lane::read ? readers_ : writers_)
      .submit(table, std::move(task))
      .transform_error([](const Error& error) { return error.within("tables"); });
}

void Tables::close() {
  readers_.close();
  writers_.close();
  barrier_.close();
}

std::shared_ptr<Table> Tables::table_of(const std::string& name, std::shared_ptr<Rows> rows) {
  const std::scoped_lock lock(mutex_);
  if (!rows) {
    opened_.erase(name);
    return nullptr;
  }
  std::shared_ptr<Table>& table = opened_[name];
  if (!table || &table->rows() != rows.get()) {
    table = std::make_shared<Table>(name, std::move(rows));
  }
  return table;
}

Result<std::shared_ptr<Table>> Tables::create(const std::string& name, const Spec& spec) {
  WEIR_TRY(check_name("table", name));
  WEIR_LET(const Spec sound, parse_spec(to_json(spec)));
  WEIR_LET(auto rows, store_->create(name, sound));
  if (rows->spec() != sound) {
    return invalid("table '{}' already exists, as {}; drop it first to make it {}", name,
                   to_json(rows->spec()), to_json(sound));
  }
  return table_of(name, std::move(rows));
}

Result<std::shared_ptr<Table>> Tables::find(const std::string& name) {
  WEIR_TRY(check_name("table", name));
  WEIR_LET(auto rows, store_->open(name));
  if (auto table = table_of(name, std::move(rows))) return table;
  return fail(Code::not_found, "there is no table {}", quote(name));
}

Result<std::vector<std::shared_ptr<Table>>> Tables::list() {
  WEIR_LET(auto names, store_->names());
  std::ranges::sort(names);
  std::vector<std::shared_ptr<Table>> tables;
  for (const std::string& name : names) {
    WEIR_LET(auto rows, store_->open(name));
    if (auto table = table_of(name, std::move(rows))) tables.push_back(std::move(table));
  }
  return tables;
}

Status Tables::drop(const std::string& name) {
  WEIR_LET(const auto unreadable, damaged());
  if (std::ranges::contains(unreadable, name)) return store_->drop(name);
  WEIR_LET(const auto table, find(name));
  WEIR_TRY(table->exclusively([&](Rows&) { return store_->drop(name); }));
  table_of(name, nullptr);
  return {};
}

std::vector<std::shared_ptr<Table>> Tables::opened() const {
  const std::scoped_lock lock(mutex_);
  return std::views::values(opened_) | std::ranges::to<std::vector>();
}

Result<std::filesystem::path> Tables::snapshot_file(const std::string& snapshot) const {
  if (snapshot_folder_.empty()) {
    return fail(Code::unsupported, "snapshots need a data folder, and this server has none");
  }
  WEIR_TRY(check_name("snapshot", snapshot));
  return snapshot_folder_ / snapshot;
}

Result<SnapshotSummary> Tables::save(const std::string& name, const std::string& snapshot,
                                     const SaveOptions& options) {
  WEIR_LET(const auto file, snapshot_file(snapshot));
  if (options.since) WEIR_TRY(check_name("snapshot", *options.since));
  WEIR_LET(const auto table, find(name));
  return save_snapshot(*table, file, options);
}

Result<SnapshotSummary> Tables::load(const std::string& name, const std::string& snapshot) {
  WEIR_LET(const auto file, snapshot_file(snapshot));
  return load_file(name, file);
}

Result<SnapshotSummary> Tables::load_file(const std::string& name,
                                          const std::filesystem::path& file) {
  const auto existing = find(name);
  if (existing) return load_snapshot(**existing, file);
  if (existing.error().code != Code::not_found) return std::unexpected(existing.error());
  WEIR_LET(const Spec spec, snapshot_spec(file));
  WEIR_LET(const auto table, create(name, spec));
  auto loaded = load_snapshot(*table, file);
  if (!loaded && table->count() == 0) std::ignore = drop(name);
  return loaded;
}

}  // namespace weir::tables

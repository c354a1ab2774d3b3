#include "weir/cli/table_site.h"
#include "weir/tables/storage/repair.h"
#include "weir/tables/storage/valkey_address.h"

namespace weir::cli {
namespace {

Result<Json> table_json(tables::Table& table) {
  Json json{{"name", table.name()}};
  json.update(Json::parse(to_json(table.spec())));
  WEIR_LET(json["rows"], table.count());
  json["resident_bytes"] = table.counters().resident.bytes;
  return json;
}

Json snapshot_json(const tables::SnapshotSummary& summary) { return Json::parse(to_json(summary)); }

Result<std::string> place_of(const storage::StorageOptions& options) {
  if (!options.valkey) return "the folder " + options.data_dir.string();
  WEIR_LET(const auto seeds, storage::valkey::parse_url(*options.valkey));
  return "Valkey at " + seeds.addresses.front().text();
}

class LocalTableSite final : public TableSite {
 public:
  LocalTableSite(std::shared_ptr<tables::Tables> tables, std::string place,
                 storage::StorageOptions options)
      : tables_(std::move(tables)), place_(std::move(place)), options_(std::move(options)) {}

  [[nodiscard]] std::string place() const override { return place_; }

  Result<Json> list() override {
    WEIR_LET(const auto tables, tables_->list());
    Json listed = Json::array();
    for (const auto& table : tables) {
      WEIR_LET(listed.emplace_back(), table_json(*table));
    }
    Json reply{{"tables", listed}};
    WEIR_LET(const auto damaged, tables_->damaged());
    if (!damaged.empty()) reply["damaged"] = damaged;
    return reply;
  }

  Result<Json> create(const std::string& name, const tables::Spec& spec) override {
    WEIR_LET(const auto table, tables_->create(name, spec));
    return table_json(*table);
  }

  Result<Json> drop(const std::string& name) override {
    return tables_->drop(name).transform([] { return Json::object(); });
  }

  Result<Json> shrink(const std::string& name) override {
    WEIR_LET(const auto table, tables_->find(name));
    WEIR_LET(const std::uint64_t dropped, table->shrink());
    return Json{{"dropped", dropped}};
  }

  Result<Json> save(const std::string& name, const std::string& snapshot,
                    const tables::SaveOptions& options) override {
    if (!snapshot.contains('/')) {
      return tables_->save(name, snapshot, options).transform(snapshot_json);
    }
    WEIR_LET(const auto table, tables_->find(name));
    return save_snapshot(*table, snapshot, options).transform(snapshot_json);
  }

  Result<Json> load(const std::string& name, const std::string& snapshot) override {
    return (snapshot.contains('/') ? tables_->load_file(name, snapshot)
                                   : tables_->load(name, snapshot))
        .transform(snapshot_json);
  }

  Result<Json> import_from(const std::string& name, const tables::ExchangeFiles& files) override {
    WEIR_LET(const tables::ImportedRows rows, read_rows(files));
    auto found = tables_->find(name);
    const bool is_new = !found && found.error().code == Code::not_found;
    WEIR_LET(const auto table, is_new ? tables_->create(name, rows.spec) : found);
    const tables::Spec& spec = table->spec();
    if (spec.kind != rows.spec.kind || spec.dim != rows.spec.dim) {
      return invalid("table '{}' is {} with dim {}, but {} is {} with dim {}", name,
                     to_string(spec.kind), spec.dim, files.values.string(),
                     to_string(rows.spec.kind), rows.spec.dim);
    }
    const auto assigned = import_rows(*table, rows);
    if (!assigned && is_new) std::ignore = tables_->drop(name);
    return assigned.transform([](std::uint64_t count) { return Json{{"rows", count}}; });
  }

  Result<Json> export_to(const std::string& name, const tables::ExchangeFiles& files) override {
    WEIR_LET(const auto table, tables_->find(name));
    WEIR_LET(const std::uint64_t rows, export_rows(*table, files));
    return Json{{"rows", rows}};
  }

  Result<Json> repair(const std::optional<std::string>& name) override {
    if (options_.valkey) return invalid("repair works on a data folder, and not on Valkey");
    WEIR_LET(const auto done, storage::repair_tables(options_.data_dir / "tables", name));
    Json tables = Json::array();
    for (const auto& [table, rows] : done.tables) {
      tables.push_back({{"name", table}, {"rows", rows ? Json(*rows) : Json()}});
    }
    return Json{{"repaired", tables},
                {"original", done.original ? Json(done.original->string()) : Json()}};
  }

 private:
  std::shared_ptr<tables::Tables> tables_;
  std::string place_;
  storage::StorageOptions options_;
};

}  // namespace

Result<std::unique_ptr<TableSite>> local_table_site(const storage::StorageOptions& options) {
  WEIR_LET(auto tables, storage::open_tables(options));
  WEIR_LET(auto place, place_of(options));
  return std::make_unique<LocalTableSite>(std::move(tables), std::move(place), options);
}

}  // namespace weir::cli

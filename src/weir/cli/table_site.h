#pragma once

#include <memory>
#include <optional>
#include <string>

#include "weir/base/error.h"
#include "weir/base/json.h"
#include "weir/tables/exchange.h"
#include "weir/tables/snapshot.h"
#include "weir/tables/storage/open.h"

namespace weir::cli {

// Where `weir table` does its work. Each operation's JSON has the fields of its HTTP route's.
class TableSite {
 public:
  virtual ~TableSite() = default;

  // For messages, so it has no password.
  [[nodiscard]] virtual std::string place() const = 0;

  virtual Result<Json> list() = 0;
  virtual Result<Json> create(const std::string& name, const tables::Spec& spec) = 0;
  virtual Result<Json> drop(const std::string& name) = 0;
  virtual Result<Json> shrink(const std::string& name) = 0;
  virtual Result<Json> save(const std::string& name, const std::string& snapshot,
                            const tables::SaveOptions& options) = 0;
  virtual Result<Json> load(const std::string& name, const std::string& snapshot) = 0;
  virtual Result<Json> import_from(const std::string& name, const tables::ExchangeFiles& files) = 0;
  virtual Result<Json> export_to(const std::string& name, const tables::ExchangeFiles& files) = 0;

  // Of one table, or of all that are damaged.
  virtual Result<Json> repair(const std::optional<std::string>& name) = 0;
};

// A data folder that no server holds, or Valkey. There, a snapshot with a '/' in it is a path.
Result<std::unique_ptr<TableSite>> local_table_site(const storage::StorageOptions& options);

// A running server.
std::unique_ptr<TableSite> remote_table_site(std::string url, std::string admin_key);

}  // namespace weir::cli

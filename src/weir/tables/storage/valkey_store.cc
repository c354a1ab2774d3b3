#include "weir/tables/storage/open.h"

#include <map>
#include <mutex>
#include <optional>
#include <utility>

#include "weir/base/log.h"
#include "weir/base/text.h"
#include "weir/tables/storage/valkey_catalog.h"
#include "weir/tables/storage/valkey_rows.h"

namespace weir::storage {
namespace valkey {
namespace {

class SharedStore final : public tables::Store {
 public:
  SharedStore(const std::shared_ptr<Cluster>& cluster, Duration staleness)
      : cluster_(cluster), catalog_(cluster), staleness_(staleness) {
    catalog_.sweep();
  }

  Result<std::shared_ptr<tables::Rows>> open(const std::string& name) override {
    const Time asked = Clock::now();
    const Known known = recall(name);
    if (known.rows && asked - known.confirmed < staleness_) return known.rows;
    const auto record = catalog_.find(name);
    if (record) return learn(name, *record, asked);
    // A table outlives the node that has the catalog: its own buckets would show a drop.
    if (known.rows && record.error().code == Code::unavailable) return known.rows;
    return std::unexpected(record.error());
  }

  Result<std::shared_ptr<tables::Rows>> create(const std::string& name,
                                               const tables::Spec& spec) override {
    WEIR_LET(const Record record, catalog_.create(name, spec));
    return learn(name, record, Clock::now());
  }

  Status drop(const std::string& name) override {
    WEIR_LET(const bool existed, catalog_.drop(name));
    learn(name, std::nullopt, Clock::now());
    if (!existed) return fail(Code::not_found, "there is no such table");
    return {};
  }

  Result<std::vector<std::string>> names() override { return catalog_.names(); }

 private:
  struct Known {
    std::shared_ptr<SharedRows> rows;
    Time confirmed;
  };

  Known recall(const std::string& name) {
    const std::scoped_lock lock(mutex_);
    const auto found = known_.find(name);
    if (found == known_.end() || found->second.rows->buckets().dropped()) return {};
    return found->second;
  }

  std::shared_ptr<tables::Rows> learn(const std::string& name, const std::optional<Record>& record,
                                      Time asked) {
    const std::scoped_lock lock(mutex_);
    if (const auto found = known_.find(name); found != known_.end()) {
      auto& [rows, confirmed] = found->second;
      if (asked < confirmed) return rows;  // Another thread has had later news.
      if (record && record->id == rows->buckets().record().id && !rows->buckets().dropped()) {
        confirmed = asked;
        return rows;
      }
      rows->buckets().note_dropped();
      known_.erase(found);
    }
    if (!record) return nullptr;
    auto rows = std::make_shared<SharedRows>(cluster_, name, *record, staleness_);
    known_[name] = {rows, asked};
    return rows;
  }

  const std::shared_ptr<Cluster> cluster_;
  const Catalog catalog_;
  const Duration staleness_;
  std::mutex mutex_;
  std::map<std::string, Known> known_;
};

// INFO, since hosted services often forbid CONFIG.
Status check_settings(Node& node, bool sync) {
  const auto info = node.ask({"INFO"});
  if (!info) return {};
  if (sync && info->kind == Reply::Kind::error) {
    return fail(Code::forbidden, "Valkey at {} refuses INFO, which tells Weir of its replicas: {}",
                node.address().text(), printable(info->text));
  }
  if (info->text.contains("\nmaxmemory_policy:allkeys")) {
    log::warning("Valkey at {} may evict rows; set its maxmemory-policy to noeviction",
                 node.address().text());
  }
  if (info->text.contains("\naof_enabled:0")) {
    log::warning("Valkey at {} will lose pushes if it restarts; set its appendonly to yes",
                 node.address().text());
  }
  return {};
}

}  // namespace
}  // namespace valkey

Result<std::unique_ptr<tables::Store>> open_valkey_store(const StorageOptions& options) {
  WEIR_LET(auto seeds, valkey::parse_url(options.valkey.value_or("")));
  WEIR_LET(const std::shared_ptr<valkey::Cluster> cluster,
           valkey::Cluster::connect(std::move(seeds), options.sync));
  for (valkey::Node* node : cluster->primaries()) {
    WEIR_TRY(valkey::check_settings(*node, options.sync));
  }
  return std::make_unique<valkey::SharedStore>(cluster, options.cache_staleness);
}

}  // namespace weir::storage

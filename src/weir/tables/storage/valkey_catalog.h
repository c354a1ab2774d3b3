#pragma once

#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "weir/base/error.h"
#include "weir/tables/spec.h"
#include "weir/tables/storage/valkey_cluster.h"
#include "weir/tables/storage/valkey_format.h"

namespace weir::storage::valkey {

// The tables that all replicas share, by name. It remembers nothing, so every call blocks.
class Catalog {
 public:
  explicit Catalog(std::shared_ptr<Cluster> cluster) : cluster_(std::move(cluster)) {}

  [[nodiscard]] Result<std::optional<Record>> find(const std::string& name) const;
  [[nodiscard]] Result<std::vector<std::string>> names() const;

  // Gives the table that has the name afterwards, which is another's if another was first.
  [[nodiscard]] Result<Record> create(const std::string& name, const tables::Spec& spec) const;

  // Works on a table that has lost buckets too. Says whether there was a table.
  [[nodiscard]] Result<bool> drop(const std::string& name) const;

  // Frees the rows of dropped tables. What a node's absence prevents is left for the next sweep.
  void sweep() const;

 private:
  [[nodiscard]] Status make_buckets(const Record& record) const;
  [[nodiscard]] Status remove_buckets(std::string_view id) const;

  std::shared_ptr<Cluster> cluster_;
};

}  // namespace weir::storage::valkey

#pragma once

#include <filesystem>
#include <functional>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "weir/base/error.h"
#include "weir/tables/receipts.h"
#include "weir/tables/spec.h"

namespace weir::tables {

// Rows as they are to become, where an empty one is a deletion, and the receipts that go with them.
class Changes {
 public:
  void add(Key key, std::span<const float> row) {
    rows_.emplace_back(key, row.size());
    values_.insert(values_.end(), row.begin(), row.end());
  }

  template <typename Visit>
  void for_each(Visit visit) const {
    const float* next = values_.data();
    for (const auto& [key, width] : rows_) {
      visit(key, std::span(next, width));
      next += width;
    }
  }

  [[nodiscard]] std::size_t size() const { return rows_.size(); }

  ReceiptChanges receipts;

 private:
  std::vector<std::pair<Key, std::size_t>> rows_;
  std::vector<float> values_;
};

// What makes tables in memory durable. This one keeps nothing. Thread-safe, and calls block. A call
// that fails has changed nothing.
class Journal {
 public:
  virtual ~Journal() = default;

  // Takes hold of what is stored, and says whether it has. It needn't if there is nothing, unless
  // `create` is set. The other calls come after it has.
  virtual Result<bool> open(bool /*create*/) { return true; }

  // A table that is known to be damaged has the reason in place of its spec.
  virtual Result<std::map<std::string, Result<Spec>>> tables() { return {}; }

  // Hands over everything that a table holds, in pieces. Code::internal means that it is damaged.
  virtual Status replay(const std::string& /*table*/,
                        const std::function<Status(const Changes&)>& /*restore*/) {
    return {};
  }

  virtual Status create(const std::string& /*table*/, const Spec& /*spec*/) { return {}; }
  virtual Status drop(const std::string& /*table*/) { return {}; }

  // In order, and all or none.
  virtual Status write(const std::string& /*table*/, std::span<const Changes> /*changes*/) {
    return {};
  }

  // Where a table's PendingChange goes, if there is anywhere. It is gone once the table is dropped.
  virtual std::optional<std::filesystem::path> pending_file(const std::string& /*table*/) {
    return std::nullopt;
  }

  // Makes sure of what has been written, and then removes that file for good.
  virtual Status finish_pending(const std::string& /*table*/) { return {}; }
};

}  // namespace weir::tables

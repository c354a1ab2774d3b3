#include "weir/tables/memory_store.h"

#include <map>
#include <mutex>
#include <ranges>

#include "weir/base/log.h"
#include "weir/tables/memory_rows.h"

namespace weir::tables {
namespace {

constexpr std::size_t kMaxTables = 4096;

class MemoryStore final : public Store {
 public:
  explicit MemoryStore(std::shared_ptr<Backing> backing) : backing_(std::move(backing)) {}

  Result<std::shared_ptr<Rows>> open(const std::string& name) override {
    if (auto rows = known(name)) return rows;
    const std::scoped_lock lock(altering_);
    WEIR_TRY(load(false));
    WEIR_TRY(check_sound(name));
    return known(name);
  }

  Result<std::shared_ptr<Rows>> create(const std::string& name, const Spec& spec) override {
    const std::scoped_lock lock(altering_);
    WEIR_TRY(load(true));
    WEIR_TRY(check_sound(name));
    if (auto rows = known(name)) return rows;
    if (tables_.size() >= kMaxTables) {
      return fail(Code::exhausted, "there are {} tables, which is the limit", kMaxTables);
    }
    WEIR_TRY(backing_->journal->create(name, spec));
    const std::scoped_lock brief(mutex_);
    return tables_[name] = std::make_shared<MemoryRows>(name, spec, backing_);
  }

  Status drop(const std::string& name) override {
    const std::scoped_lock lock(altering_);
    WEIR_TRY(load(false));
    if (damaged_.contains(name)) {
      WEIR_TRY(backing_->journal->drop(name));
      damaged_.erase(name);
      return {};
    }
    const auto rows = known(name);
    if (!rows) return fail(Code::not_found, "it has been dropped");
    WEIR_TRY(rows->drop());
    const std::scoped_lock brief(mutex_);
    tables_.erase(name);
    return {};
  }

  Result<std::vector<std::string>> names() override {
    const std::scoped_lock lock(altering_);
    WEIR_TRY(load(false));
    return std::views::keys(tables_) | std::ranges::to<std::vector>();
  }

  Result<std::vector<std::string>> damaged() override {
    const std::scoped_lock lock(altering_);
    WEIR_TRY(load(false));
    return std::views::keys(damaged_) | std::ranges::to<std::vector>();
  }

 private:
  using Catalog = std::map<std::string, std::shared_ptr<MemoryRows>>;

  std::shared_ptr<MemoryRows> known(const std::string& name) {
    const std::scoped_lock lock(mutex_);
    const auto found = tables_.find(name);
    return found == tables_.end() ? nullptr : found->second;
  }

  [[nodiscard]] Status check_sound(const std::string& name) const {
    const auto found = damaged_.find(name);
    return found == damaged_.end() ? Status() : std::unexpected(found->second);
  }

  Status load(bool create) {
    if (loaded_) return {};
    WEIR_LET(const bool opened, backing_->journal->open(create));
    if (!opened) return {};
    WEIR_LET(const auto specs, backing_->journal->tables());
    Catalog tables;
    for (const auto& [name, spec] : specs) {
      const Status restored = spec.and_then([&](const Spec& sound) {
        tables[name] = std::make_shared<MemoryRows>(name, sound, backing_);
        return tables[name]->restore();
      });
      if (restored) continue;
      const Error why = restored.error().within("table '" + name + "' can't be read");
      if (spec && why.code != Code::internal) return std::unexpected(why);
      log::error("{}", why.message);
      tables.erase(name);
      damaged_.emplace(name, Error{Code::internal, why.message});
    }
    const std::scoped_lock lock(mutex_);
    tables_ = std::move(tables);
    loaded_ = true;
    return {};
  }

  const std::shared_ptr<Backing> backing_;

  // Altering the catalog takes both locks, and reading it either. Only the first is held for long.
  std::mutex altering_;
  std::mutex mutex_;
  Catalog tables_;
  std::map<std::string, Error> damaged_;  // Under altering_.
  bool loaded_ = false;
};

}  // namespace

std::unique_ptr<Store> make_memory_store(std::unique_ptr<Journal> journal,
                                         std::optional<std::uint64_t> max_bytes) {
  return std::make_unique<MemoryStore>(std::make_shared<Backing>(std::move(journal), max_bytes));
}

}  // namespace weir::tables

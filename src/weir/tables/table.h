#pragma once

#include <atomic>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "weir/base/error.h"
#include "weir/base/memory/budget.h"
#include "weir/tables/fair_mutex.h"
#include "weir/tables/store.h"

namespace weir::tables {

// The most floats that one pull may give: 256 MiB.
constexpr std::size_t kMaxPulledValues = 1U << 26U;

// What a pull does about a key that has no row. Under the rule ctr, only pushes create rows.
enum class Missing : std::uint8_t { zeros, create };

struct Pulled {
  std::vector<float> values;        // dim a key.
  std::vector<std::uint8_t> found;  // Whether the key has a row, which may be new.
  memory::Charge charge{memory::Use::replies};
};

// Since this process opened the table.
struct Counters {
  Usage resident;
  std::uint64_t pulls = 0;
  std::uint64_t pulled_keys = 0;
  std::uint64_t misses = 0;
  std::uint64_t pushes = 0;
  std::uint64_t pushed_keys = 0;
};

// A table in any store. Thread-safe. Whatever returns a Result may block, and its errors name the
// table. For a dense table `keys` is empty, and stands for the one row.
class Table {
 public:
  Table(std::string name, std::shared_ptr<Rows> rows)
      : name_(std::move(name)), rows_(std::move(rows)) {}

  [[nodiscard]] const std::string& name() const { return name_; }
  [[nodiscard]] const Spec& spec() const { return rows_->spec(); }
  [[nodiscard]] const Layout& layout() const { return rows_->accessor().layout(); }
  [[nodiscard]] Counters counters() const;
  [[nodiscard]] Rows& rows() const { return *rows_; }
  Result<std::uint64_t> count();

  Result<Pulled> pull(std::span<const Key> keys, Missing missing = Missing::zeros);

  // The same into the caller's memory: dim values and one flag a key.
  Status pull_into(std::span<const Key> keys, std::span<float> values,
                   std::span<std::uint8_t> found, Missing missing = Missing::zeros);

  // Applies the rule, with layout().pushed values a key. Repeated keys are merged first.
  Result<Outcome> push(std::span<const Key> keys, std::span<const float> values,
                       const std::optional<PushId>& id = {});

  // The same for several clients' pushes that have been made into one.
  Result<Outcome> push_for(std::span<const PushId> ids, std::span<const Key> keys,
                           std::span<const float> values);

  // Whether push() would accept these, as far as can be told without the rows. Never blocks.
  [[nodiscard]] Status check_push(std::span<const PushId> ids, std::span<const Key> keys,
                                  std::span<const float> values) const;

  // Sets rows, with dim values a key. Of a repeated key, the last counts.
  Status assign(std::span<const Key> keys, std::span<const float> values);

  // The same for rows that need not all be in memory. `read` may be called twice for an index.
  using ReadRow = std::function<void(std::size_t index, std::span<float> values)>;
  Status assign(std::span<const Key> keys, const ReadRow& read);

  // Both say how many rows were dropped. A shrink counts as a day passing.
  Result<std::uint64_t> erase(std::span<const Key> keys);
  Result<std::uint64_t> shrink();

  // Runs `work` while this process makes no other change to the table. Pulls go on.
  Status exclusively(const std::function<Status(Rows&)>& work);

 private:
  template <typename T>
  Result<T> named(Result<T> result) const {
    return std::move(result).transform_error(
        [this](const Error& error) { return error.within("table '" + name_ + "'"); });
  }
  Result<std::span<const Key>> stored_keys(std::span<const Key> keys) const;
  Result<Outcome> change(std::span<const Key> keys, const Rows::Edit& edit,
                         std::span<const PushId> ids = {});
  Status check_rows(std::span<const Key> keys, std::span<const float> values,
                    std::size_t width) const;
  Status create_missing(std::span<const Key> keys, std::span<float> values,
                        std::span<std::uint8_t> found);

  const std::string name_;
  const std::shared_ptr<Rows> rows_;
  FairMutex changing_;
  std::atomic<std::uint64_t> pulls_ = 0;
  std::atomic<std::uint64_t> pulled_keys_ = 0;
  std::atomic<std::uint64_t> misses_ = 0;
  std::atomic<std::uint64_t> pushes_ = 0;
  std::atomic<std::uint64_t> pushed_keys_ = 0;
};

}  // namespace weir::tables

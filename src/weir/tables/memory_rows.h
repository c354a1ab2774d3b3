#pragma once

#include <atomic>
#include <cstdint>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include "weir/base/memory/budget.h"
#include "weir/tables/fair_mutex.h"
#include "weir/tables/group_commit.h"
#include "weir/tables/journal.h"
#include "weir/tables/pending_change.h"
#include "weir/tables/receipts.h"
#include "weir/tables/row_map.h"
#include "weir/tables/store.h"

namespace weir::tables {

// What the tables of one store share.
struct Backing {
  std::unique_ptr<Journal> journal;
  std::optional<std::uint64_t> max_bytes;
  std::atomic<std::uint64_t> bytes = 0;
};

// A table of the embedded store. A change is worked out on the side, written to the journal, and
// only then copied in. So it is all or nothing, and pulls wait only for the copying. Changes
// that arrive during a write are worked out one after another, and share the next. A large one
// is worked out in a file instead: see PendingChange.
class MemoryRows final : public Rows {
 public:
  MemoryRows(std::string name, const Spec& spec, std::shared_ptr<Backing> backing);
  ~MemoryRows() override { backing_->bytes -= bytes_; }

  // Reads the table from the journal, whatever the memory limit. Call it before it is shared.
  Status restore();
  Status drop();

  Status pull(std::span<const Key> keys, std::span<float> values,
              std::span<std::uint8_t> found) override;
  Result<Outcome> change(std::span<const Key> keys, const Edit& edit,
                         std::span<const PushId> ids) override;
  Status check_room(std::span<const Key> keys) override;
  Status scan(const Visit& visit) override;
  Result<std::uint64_t> count() override { return count_.load(); }
  [[nodiscard]] Usage resident() const override { return {count_, bytes_}; }
  [[nodiscard]] bool atomic() const override { return true; }
  bool applied(const PushId& id) override;

  // How many changes wait for the write before theirs.
  [[nodiscard]] std::size_t waiting() const { return changes_.waiting(); }

 private:
  struct Change {
    std::span<const Key> keys;
    const Edit* edit;
    std::span<const PushId> ids;
    std::optional<Result<Outcome>> result;
  };
  struct Staged;

  void change_all(const std::vector<Change*>& group);
  Result<Outcome> stage(const Change& change, Staged& staged);
  void write(Staged& staged);
  template <typename Use>
  Status with_rows(std::span<const Key> keys, Use use) const;

  // Gives `keep` each row that `edit` alters, and counts in `added` those that need room. `newer`
  // gives a key's row if it is not the stored one.
  using Newer = std::function<std::optional<std::span<const float>>(Key)>;
  Status edit_rows(std::span<const Key> keys, const Edit& edit, const Newer& newer,
                   std::vector<std::size_t>& added, const Visit& keep);

  Status check_writable();
  [[nodiscard]] std::uint64_t bytes_with(const std::vector<std::size_t>& added) const;
  [[nodiscard]] Status check_growth(const std::vector<std::size_t>& added) const;
  Status make_room(const std::vector<std::size_t>& added, bool limited);
  Status put_whatever_the_limit(const Changes& changes);
  void commit(const Changes& changes);
  void settle();

  // In memory_rows_large.cc.
  Result<Outcome> change_by_file(const std::filesystem::path& file, std::span<const Key> keys,
                                 const Edit& edit);
  void take_in(PendingChange pending);
  Status finish_pending();

  const std::string name_;
  const std::shared_ptr<Backing> backing_;

  GroupCommit<Change> changes_;

  // Altering what follows takes both locks, and reading it either.
  std::mutex writing_;
  FairMutex reading_;
  std::vector<RowMap> maps_;  // One for each width that a row may have.
  std::optional<PendingChange> pending_;
  bool dropped_ = false;

  Receipts receipts_;  // These two are under writing_.
  memory::Charge charge_{memory::Use::tables};
  std::atomic<std::uint64_t> count_ = 0;
  std::atomic<std::uint64_t> bytes_ = 0;
};

}  // namespace weir::tables

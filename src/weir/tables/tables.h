#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <string>
#include <vector>

#include "weir/base/error.h"
#include "weir/tables/barrier.h"
#include "weir/tables/snapshot.h"
#include "weir/tables/table.h"
#include "weir/tables/table_pool.h"

namespace weir::tables {

// Work that may wait for the disk or for a snapshot has its own threads, so pulls never queue
// behind it. A pull that creates rows is a write.
enum class Lane : std::uint8_t { read, write };

// Every table of a server, by name. Thread-safe. Whatever returns a Result may block, except
// submit(), which is how an I/O thread gets to the rest.
class Tables {
 public:
  Tables();  // In memory alone, with no snapshots.
  Tables(std::unique_ptr<Store> store, std::filesystem::path snapshot_folder,
         std::size_t least_writers = 0);
  ~Tables() { close(); }

  // The task runs exactly once if this succeeds. Code::unavailable if the lane is full or closed.
  Status submit(Lane lane, const std::string& table, TablePool::Task task);

  // Finishes the tasks submitted, refuses more, and fails trainers who wait at a barrier.
  void close();

  // Succeeds too if the table exists with the same spec, so that every trainer may ask.
  Result<std::shared_ptr<Table>> create(const std::string& name, const Spec& spec);
  Result<std::shared_ptr<Table>> find(const std::string& name);  // Or Code::not_found.
  Result<std::vector<std::shared_ptr<Table>>> list();            // In order of name.
  Status drop(const std::string& name);

  // The names of those that can only be dropped, which list() leaves out.
  Result<std::vector<std::string>> damaged() { return store_->damaged(); }

  // Those that this process has used, for metrics. Never blocks.
  [[nodiscard]] std::vector<std::shared_ptr<Table>> opened() const;

  // See Barrier::arrive(). Call it on Lane::write.
  void push_in_step(const std::shared_ptr<Table>& table, SyncPush push, Barrier::Done done) {
    barrier_.arrive(table, std::move(push), std::move(done));
  }

  // `snapshot` is the name of a file in the snapshot folder. Loading makes the table if need be.
  Result<SnapshotSummary> save(const std::string& name, const std::string& snapshot,
                               const SaveOptions& options);
  Result<SnapshotSummary> load(const std::string& name, const std::string& snapshot);

  // For the command line only, since it reads any path.
  Result<SnapshotSummary> load_file(const std::string& name, const std::filesystem::path& file);

 private:
  std::shared_ptr<Table> table_of(const std::string& name, std::shared_ptr<Rows> rows);
  [[nodiscard]] Result<std::filesystem::path> snapshot_file(const std::string& snapshot) const;

  const std::unique_ptr<Store> store_;
  const std::filesystem::path snapshot_folder_;
  mutable std::mutex mutex_;
  std::map<std::string, std::shared_ptr<Table>> opened_;
  Barrier barrier_;
  TablePool readers_;
  TablePool writers_;
};

}  // namespace weir::tables

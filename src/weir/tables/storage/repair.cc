#include "weir/tables/storage/repair.h"

#include <fcntl.h>

#include <cstdio>

#include "weir/base/descriptor.h"
#include "weir/base/text.h"
#include "weir/tables/accessor.h"
#include "weir/tables/new_file.h"
#include "weir/tables/snapshot_file.h"
#include "weir/tables/storage/database_files.h"
#include "weir/tables/storage/disk_layout.h"
#include "weir/tables/storage/folder_lock.h"
#include "weir/tables/storage/salvage.h"
#include "weir/tables/storage/spec_copies.h"

namespace weir::storage {
namespace {

namespace fs = std::filesystem;

constexpr std::size_t kCopyBatchBytes = 4U << 20U;

class Rebuilder {
 public:
  Rebuilder(Salvage& from, const fs::path& to) : from_(from), folder_(to), to_(to, true) {}

  Status copy_all(const fs::path& original, const std::optional<std::string>& only) {
    const TableNames dropped = dropped_tables(original);
    SpecTexts specs;
    std::map<std::string, std::string> marks;
    WEIR_LET(const bool all_specs, from_.read(kSpecPrefix, collect(specs)));
    WEIR_LET(const bool all_marks, from_.read(kDamagedPrefix, collect(marks)));
    for (const auto& [name, json] : spec_copies(original)) {
      if (!all_specs || marks.contains(name) || marks.contains(kEveryTable)) specs[name] = json;
    }
    const bool all_suspect = marks.erase(kEveryTable) > 0 || !all_specs || !all_marks;
    if (only && !specs.contains(*only) && !marks.contains(*only)) {
      return fail(Code::not_found, "there is no table {}", quote(*only));
    }
    for (const auto& [name, mark] : marks) damaged[name] = std::nullopt;
    batch_.Put(kVersionKey, kDiskVersion);
    for (const auto& [name, json] : specs) {
      if (dropped.contains(name)) continue;
      std::uint64_t rows = 0;
      WEIR_LET(const bool whole, copy_table(name, json, rows));
      WEIR_LET(const bool carried, carry_pending(original / (kPendingPrefix + name)));
      if (!whole || !carried || all_suspect || marks.contains(name)) damaged[name] = rows;
    }
    std::erase_if(damaged, [&](const auto& table) {
      const bool left = only && table.first != *only;
      if (left) batch_.Put(kDamagedPrefix + table.first, "");
      return left || dropped.contains(table.first);
    });
    return to_.write(batch_, {kEveryTable});
  }

  std::map<std::string, std::optional<std::uint64_t>> damaged;

 private:
  static Database::Visit collect(std::map<std::string, std::string>& entries) {
    return [&entries](std::string_view key, std::string_view value) {
      entries.emplace(key, value);
      return Status();
    };
  }

  // False if there is a change that was yet to be finished, and it can't be read.
  [[nodiscard]] Result<bool> carry_pending(const fs::path& file) const {
    std::error_code error;
    if (!fs::exists(file, error)) return true;
    if (!tables::SnapshotFile::read(file)) return false;
    fs::create_hard_link(file, folder_ / file.filename(), error);
    if (error) return fail(Code::internal, "can't keep {}: {}", file.string(), error.message());
    return tables::sync_folder_of(folder_ / file.filename()).transform([] { return true; });
  }

  Result<bool> copy_table(const std::string& name, const std::string& json, std::uint64_t& rows) {
    WEIR_LET(const tables::Spec spec, tables::parse_spec(json));
    const tables::Layout layout = tables::make_accessor(spec)->layout();
    const std::string prefix = prefix_of(name);
    batch_.Put(kSpecPrefix + name, json);
    bool sound = true;
    const auto copy = [&](std::string_view key, std::string_view value) -> Status {
      const bool is_row = key.starts_with('r');
      if (is_row && value.size() != layout.stored * sizeof(float) &&
          value.size() != layout.brief * sizeof(float)) {
        sound = false;
        return {};
      }
      rows += is_row ? 1 : 0;
      batch_.Put(prefix + std::string(key), value);
      if (batch_.GetDataSize() < kCopyBatchBytes) return {};
      WEIR_TRY(to_.write(batch_, {kEveryTable}));
      batch_.Clear();
      return {};
    };
    WEIR_LET(const bool whole, from_.read(prefix, copy));
    return whole && sound;
  }

  Salvage& from_;
  fs::path folder_;
  Database to_;
  rocksdb::WriteBatch batch_;
};

// There is a database at `folder` at every instant, so a crash can't leave it looking empty.
Result<fs::path> swap_in(const fs::path& rebuilt, const fs::path& folder) {
  fs::path aside;
  std::error_code error;
  for (int i = 1; aside.empty() || fs::exists(aside, error); ++i) {
    aside = std::format("{}.damaged-{}", folder.string(), i);
  }
  fs::rename(rebuilt, aside, error);
  if (!error &&
      renameat2(AT_FDCWD, aside.c_str(), AT_FDCWD, folder.c_str(), RENAME_EXCHANGE) != 0) {
    return fail(Code::internal, "the repaired tables are in {}, but can't be swapped with {}: {}",
                aside.string(), folder.string(), system_reason());
  }
  if (error) return fail(Code::internal, "can't make {}: {}", aside.string(), error.message());
  WEIR_TRY(tables::sync_folder_of(folder));
  return aside;
}

Result<Repair> rebuild(const fs::path& folder, const fs::path& scratch,
                       const std::optional<std::string>& only) {
  Repair repair;
  WEIR_LET(const auto salvage, Salvage::open(folder, scratch));
  WEIR_TRY(tables::make_private_folder(scratch / "rebuilt"));
  {
    Rebuilder rebuilder(*salvage, scratch / "rebuilt");
    WEIR_TRY(rebuilder.copy_all(folder, only));
    repair.tables = std::move(rebuilder.damaged);
  }
  if (repair.tables.empty() && salvage->files_are_sound()) return repair;
  WEIR_LET(repair.original, swap_in(scratch / "rebuilt", folder));
  return repair;
}

}  // namespace

Result<Repair> repair_tables(const fs::path& folder, const std::optional<std::string>& only) {
  std::error_code error;
  const fs::path real = fs::canonical(folder, error);
  if (error) return fail(Code::not_found, "can't open {}: {}", folder.string(), error.message());
  WEIR_LET(const FolderLock lock, FolderLock::take(real));
  const fs::path scratch = real.string() + ".repairing";
  fs::remove_all(scratch, error);  // What a repair that was killed left.
  auto repair = rebuild(real, scratch, only);
  fs::remove_all(scratch, error);
  return repair;
}

}  // namespace weir::storage

#include "weir/tables/storage/salvage.h"

#include <rocksdb/sst_file_reader.h>

#include <algorithm>
#include <iterator>
#include <optional>

#include "weir/tables/new_file.h"
#include "weir/tables/storage/database_files.h"
#include "weir/tables/storage/database_options.h"

namespace weir::storage {
namespace {

bool is_sorted_file(const std::filesystem::path& file) { return file.extension() == ".sst"; }

bool passes_checksums(const std::filesystem::path& file) {
  rocksdb::SstFileReader reader(database_options());
  return reader.Open(file).ok() && reader.VerifyChecksum().ok();
}

}  // namespace

Result<std::unique_ptr<Salvage>> Salvage::open(const std::filesystem::path& folder,
                                               const std::filesystem::path& scratch) {
  std::unique_ptr<Salvage> salvage(new Salvage(folder, scratch));
  for (const std::filesystem::path& file : files_in(folder)) {
    if (is_sorted_file(file) && !passes_checksums(file)) salvage->damaged_.insert(file);
  }
  WEIR_TRY(salvage->copy_to(scratch / "as-it-is", {}));
  salvage->as_it_is_ = std::make_unique<Database>(scratch / "as-it-is", false);
  const Status opened = salvage->as_it_is_->check_version();
  // A later version, or a full disk, is no damage.
  if (!opened && opened.error().code != Code::internal) return std::unexpected(opened.error());
  salvage->opens_ = opened.has_value();
  return salvage;
}

// Sorted files are never written to, so a link will do for a copy.
Status Salvage::copy_to(const std::filesystem::path& copy,
                        const std::set<std::filesystem::path>& left_out) const {
  WEIR_TRY(tables::make_private_folder(copy));
  for (const std::filesystem::path& file : files_in(folder_)) {
    if (left_out.contains(file)) continue;
    std::error_code error;
    if (is_sorted_file(file)) {
      std::filesystem::create_symlink(file, copy / file.filename(), error);
    } else {
      std::filesystem::copy_file(file, copy / file.filename(), error);
    }
    if (error) return fail(Code::internal, "can't copy {}: {}", file.string(), error.message());
  }
  return {};
}

Status Salvage::open_sound_files() {
  if (sound_files_) return {};
  const std::filesystem::path copy = scratch_ / "sound-files";
  std::set<std::filesystem::path> left_out = damaged_;
  // Beside those, a database that has no log would be taken to have lost it.
  std::ranges::copy_if(files_in(folder_), std::inserter(left_out, left_out.end()), is_options_file);
  WEIR_TRY(copy_to(copy, left_out));
  // This makes a new manifest, of the files that are there.
  if (const rocksdb::Status made = rocksdb::RepairDB(copy, database_options()); !made.ok()) {
    return fail(Code::internal, "can't repair {}: {}", folder_.string(), made.ToString());
  }
  sound_files_ = std::make_unique<Database>(copy, false);
  return sound_files_->check_version();
}

Result<bool> Salvage::read(std::string_view prefix, const Database::Visit& visit) {
  Status visited;
  // The keys up to `low`, and those from `high` on, have been read.
  std::optional<std::string> low;
  std::optional<std::string> high;
  const auto unread = [&](std::string_view key) {
    return (!low || key > *low) && (!high || key < *high);
  };
  const auto moving = [&](std::optional<std::string>* edge) {
    return [&, edge](std::string_view key, std::string_view value) {
      if (!unread(key)) return Status();
      if (edge != nullptr) *edge = key;
      return visited = visit(key, value);
    };
  };
  if (as_it_is_->scan(prefix, moving(&low))) return true;
  WEIR_TRY(visited);
  std::ignore = as_it_is_->scan(prefix, moving(&high), Database::Order::falling);
  WEIR_TRY(visited);
  WEIR_TRY(open_sound_files());
  WEIR_TRY(sound_files_->scan(prefix, moving(nullptr)));
  return false;
}

}  // namespace weir::storage

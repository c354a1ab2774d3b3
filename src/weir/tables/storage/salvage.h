#pragma once

#include <filesystem>
#include <memory>
#include <set>
#include <string_view>

#include "weir/base/error.h"
#include "weir/tables/storage/database.h"

namespace weir::storage {

// Reads around the damage in a database. Opening one writes to it, so this works on copies.
class Salvage {
 public:
  // `folder` is absolute. The copies go in `scratch`.
  static Result<std::unique_ptr<Salvage>> open(const std::filesystem::path& folder,
                                               const std::filesystem::path& scratch);

  // Visits each key under the prefix once, in any order, and says whether all were read as they
  // were last written. The others have the latest value that a sound file holds, if one does.
  Result<bool> read(std::string_view prefix, const Database::Visit& visit);

  [[nodiscard]] bool files_are_sound() const { return opens_ && damaged_.empty(); }

 private:
  Salvage(std::filesystem::path folder, std::filesystem::path scratch)
      : folder_(std::move(folder)), scratch_(std::move(scratch)) {}

  [[nodiscard]] Status copy_to(const std::filesystem::path& copy,
                               const std::set<std::filesystem::path>& left_out) const;
  Status open_sound_files();

  std::filesystem::path folder_;
  std::filesystem::path scratch_;
  std::set<std::filesystem::path> damaged_;  // Of the sorted files.
  bool opens_ = false;
  std::unique_ptr<Database> as_it_is_;
  std::unique_ptr<Database> sound_files_;  // Made when first needed.
};

}  // namespace weir::storage

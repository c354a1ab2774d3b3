#pragma once

#include <cstdint>
#include <filesystem>
#include <map>
#include <optional>
#include <string>

#include "weir/base/error.h"

namespace weir::storage {

struct Repair {
  std::optional<std::filesystem::path> original;  // Where it is now. Nothing if it was sound.
  // The tables that may have lost changes, and their rows. Nothing for one whose spec is lost.
  std::map<std::string, std::optional<std::uint64_t>> tables;
};

// Copies all that can be read of the database in `folder` to a new one, which takes its place in
// one step. The original is never written to. If `only` names a table, other damaged ones stay
// refused. No other process may be using the folder.
Result<Repair> repair_tables(const std::filesystem::path& folder,
                             const std::optional<std::string>& only);

}  // namespace weir::storage

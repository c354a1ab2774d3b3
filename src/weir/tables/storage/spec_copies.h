#pragma once

#include <filesystem>
#include <map>
#include <string>

#include "weir/base/error.h"

// A table's rows mean nothing without its spec, so each has a second copy outside the database.
namespace weir::storage {

using SpecTexts = std::map<std::string, std::string>;  // JSON, by the table's name.

// Those that can be read.
SpecTexts spec_copies(const std::filesystem::path& folder);

// Writes nothing if the copy is there already.
Status copy_spec(const std::filesystem::path& folder, const std::string& table,
                 const std::string& json);
Status remove_spec_copy(const std::filesystem::path& folder, const std::string& table);

}  // namespace weir::storage

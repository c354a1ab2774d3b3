#pragma once

#include <filesystem>
#include <string_view>
#include <vector>

#include "weir/base/error.h"
#include "weir/tables/storage/recent_changes.h"

// The folder that holds the database; see disk_layout.h.
namespace weir::storage {

std::vector<std::filesystem::path> files_in(const std::filesystem::path& folder);

// Whether it is one of the files of settings that RocksDB writes once it has opened a database.
bool is_options_file(const std::filesystem::path& file);

// These succeed only once the change is on the disk. A file to remove need not exist.
Status replace_file(const std::filesystem::path& path, std::string_view bytes);
Status remove_file(const std::filesystem::path& path);

// The tables that have been dropped, but whose keys may still be there.
TableNames dropped_tables(const std::filesystem::path& folder);

// For damage that can't be laid to one table.
std::unexpected<Error> damaged_database(const std::filesystem::path& folder,
                                        std::string_view cause);

// A disk that has no room for the reserve goes without.
void hold_reserve(const std::filesystem::path& folder);
void release_reserve(const std::filesystem::path& folder);

}  // namespace weir::storage

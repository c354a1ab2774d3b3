#pragma once

#include <cstddef>
#include <filesystem>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "weir/base/error.h"

namespace weir {

// The whole of a regular file of at most `max_bytes`.
Result<std::string> read_file(const std::filesystem::path& path, std::size_t max_bytes);

// The same for text, as UTF-8 with no byte order mark. The file may be UTF-16 if it has a mark.
// Bytes that are not text become U+FFFD.
Result<std::string> read_text(const std::filesystem::path& path, std::size_t max_bytes);

// What a folder holds, in order of name, but for hidden entries: those are the litter of editors
// and archivers. Nothing, if it can't be read.
std::vector<std::filesystem::directory_entry> entries_of(const std::filesystem::path& folder);

// The file called `name`, in any letter case, in the first of `folders` that has one.
std::optional<std::filesystem::path> find_file(std::span<const std::filesystem::path> folders,
                                               const std::filesystem::path& name);

// Whether a path is that folder or one inside it. It goes by their spelling, and follows no link.
bool lies_under(const std::filesystem::path& path, const std::filesystem::path& folder);

// A number that changes when the file is written or replaced. 0 if there is no file.
std::size_t stamp_file(const std::filesystem::path& file);

}  // namespace weir

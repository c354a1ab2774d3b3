#pragma once

#include <cstddef>
#include <filesystem>
#include <optional>

namespace weir {

// How many cores' worth of time this process's control groups allow it, if any sets a limit.
// Reads both versions of cgroups, in /proc and /sys under `root`.
std::optional<double> cpu_quota(const std::filesystem::path& root);

// The same for bytes of memory.
std::optional<std::size_t> memory_limit(const std::filesystem::path& root);

}  // namespace weir

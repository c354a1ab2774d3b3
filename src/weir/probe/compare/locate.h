#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <vector>

#include "weir/base/error.h"

namespace weir::compare {

// The folders of the executions at or below `dump`, in order, or only the one numbered `chosen`.
// Executions of several processes have no order, and are refused.
Result<std::vector<std::filesystem::path>> find_executions(const std::filesystem::path& dump,
                                                           std::optional<std::int64_t> chosen);

}  // namespace weir::compare

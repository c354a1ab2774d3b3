#pragma once

#include <filesystem>
#include <string>

#include "weir/base/error.h"
#include "weir/tasks/settings.h"

namespace weir {

// `defaults`, overridden by a weir.yaml. Errors name the file, the line and the key.
Result<Settings> read_settings(const std::filesystem::path& file, Settings defaults);

// The same for the file's text. Samples are looked for in `folder`.
Result<Settings> parse_settings(std::string text, const std::filesystem::path& folder,
                                Settings defaults);

}  // namespace weir

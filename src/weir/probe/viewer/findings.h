#pragma once

#include <filesystem>

#include "weir/base/json.h"
#include "weir/probe/viewer/dumps.h"

namespace weir::viewer {

// The gist of an execution's capture.json. Null for what has none, such as msprobe's dumps.
Json capture_brief(const std::filesystem::path& execution);

// Where a dump's NaNs and infinities begin, as `first_nan`, `first_inf`, `reply_nan` and
// `reply_inf`. For a request, they are its own, and each index is one of its own tensor.
Json findings_of(const Dump& dump);

}  // namespace weir::viewer

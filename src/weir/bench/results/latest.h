#pragma once

#include <string>

namespace weir::results {

// The newest runs in the default folder, as the console's route gives them. Blocks.
std::string latest_json();

}  // namespace weir::results

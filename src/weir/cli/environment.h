#pragma once

#include <string>
#include <vector>

#include "weir/cli/command.h"

namespace weir::cli {

// Lets WEIR_NAME stand for each --name of `command` that is not given, and WEIR_MODEL for MODEL.
void read_flags_from_environment(CLI::App& command);

// The variables that look as if they were meant for `command`, and stand for none of its flags.
std::vector<std::string> stray_variables(const CLI::App& command);

}  // namespace weir::cli

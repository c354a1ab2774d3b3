#pragma once

#include "weir/cli/command.h"

namespace weir::cli {

// Lets WEIR_NAME stand for each --name of `command` that is not given, and WEIR_MODEL for MODEL.
void read_flags_from_environment(CLI::App& command);

}  // namespace weir::cli

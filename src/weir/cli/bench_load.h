#pragma once

#include "weir/cli/command.h"

// The subcommands of `weir bench` that load a server.
namespace weir::cli {

Command add_bench_load(CLI::App& bench);
Command add_bench_sweep(CLI::App& bench);

}  // namespace weir::cli

#pragma once

#include "weir/cli/command.h"

// The subcommands of `weir bench` that read stored results.
namespace weir::cli {

Command add_bench_compare(CLI::App& bench);
Command add_bench_report(CLI::App& bench);

}  // namespace weir::cli

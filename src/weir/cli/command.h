#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <vector>

#include "weir/base/error.h"

namespace CLI {
class App;
}

namespace weir::cli {

enum class Exit : std::uint8_t { fine = 0, finding = 1, unusable = 2 };

// A subcommand that has been added to the program, and what runs it once its flags are parsed.
struct Command {
  CLI::App* flags;
  std::function<Result<Exit>()> run;  // A failure is unusable arguments or input.
};

Command add_serve(CLI::App& program);
Command add_check(CLI::App& program);
Command add_probe(CLI::App& program);
Command add_inspect(CLI::App& program);
Command add_compare(CLI::App& program);
Command add_view(CLI::App& program);
Command add_table(CLI::App& program);
Command add_bench(CLI::App& program);
Command add_completions(CLI::App& program);

// Turns `weir bench`'s -hw, -host and -docker into long flags. CLI11 can't have them beside -h.
void spell_out_bench_flags(std::vector<std::string>& arguments);

// The subcommands of `weir bench` that load a server, and that read stored results.
Command add_bench_load(CLI::App& bench);
Command add_bench_sweep(CLI::App& bench);

Command add_bench_compare(CLI::App& bench);
Command add_bench_report(CLI::App& bench);

// The first SIGINT or SIGTERM after this ends wait_for_stop(). A second one kills as usual.
void catch_stop_signals();
void wait_for_stop();

}  // namespace weir::cli

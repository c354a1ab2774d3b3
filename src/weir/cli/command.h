#pragma once

#include <cstdint>
#include <functional>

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

}  // namespace weir::cli

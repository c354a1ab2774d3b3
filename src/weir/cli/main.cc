#include <CLI/CLI.hpp>
#include <algorithm>
#include <csignal>
#include <cstdio>
#include <print>
#include <utility>

#include "weir/base/crash.h"
#include "weir/base/text.h"
#include "weir/cli/command.h"
#include "weir/server/service.h"

namespace weir::cli {
namespace {

Result<Exit> run(int argc, char** argv) {
  CLI::App app("An inference server that you can see into.", "weir");
  app.set_version_flag("--version", std::format("weir {}", version()));
  app.require_subcommand(0, 1);

  const std::array commands = {add_serve(app),   add_check(app),   add_probe(app),
                               add_inspect(app), add_compare(app), add_view(app),
                               add_table(app),   add_bench(app),   add_completions(app)};
  std::vector<std::string> arguments(argv + 1, argv + argc);
  spell_out_bench_flags(arguments);
  std::ranges::reverse(arguments);  // CLI11 takes them from the back.
  try {
    app.parse(arguments);
  } catch (const CLI::ParseError& failure) {
    return app.exit(failure) == 0 ? Exit::fine : Exit::unusable;
  }
  for (const Command& command : commands) {
    if (*command.flags) return command.run();
  }
  std::print(stderr, "{}", app.help());
  return Exit::unusable;
}

}  // namespace
}  // namespace weir::cli

int main(int argc, char** argv) {
  std::signal(SIGXFSZ, SIG_IGN);  // A file at its limit is an error to report, like a full disk.
  weir::explain_crashes();
  weir::Result<weir::cli::Exit> outcome;
  try {
    outcome = weir::cli::run(argc, argv);
  } catch (const std::exception& failure) {
    outcome = std::unexpected(weir::Error{weir::Code::internal, failure.what()});
  }
  if (!outcome) {
    std::fprintf(stderr, "weir: %s\n", weir::printable(outcome.error().message).c_str());
  }
  // A load that timed out may still be running, and must not see its libraries torn down.
  std::fflush(nullptr);
  std::_Exit(std::to_underlying(outcome.value_or(weir::cli::Exit::unusable)));
}

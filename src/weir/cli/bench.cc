#include <unistd.h>

#include <CLI/CLI.hpp>
#include <cstdio>
#include <memory>
#include <print>

#include "weir/base/text.h"
#include "weir/bench/results/report.h"
#include "weir/bench/results/run_file.h"
#include "weir/bench/training/launch.h"
#include "weir/bench/training/shell.h"
#include "weir/cli/command.h"

namespace weir::cli {
namespace {

struct LaunchFlags {
  training::JobOptions request;
  training::Options options{.results = results::kDefaultFolder};
  std::optional<double> timeout;
  bool list = false;
  bool dry_run = false;
  bool json = false;
};

// One line that is rewritten on a terminal, and otherwise a new one every five seconds.
auto training_progress(bool terminal) {
  return [terminal, next = Duration()](Duration time, const std::string& figures) mutable {
    if (!terminal && time < next) return;
    next = time + std::chrono::seconds(5);
    const std::string line = std::format("running for {:.0f} s{}{}", to_seconds(time),
                                         figures.empty() ? "" : ": ", printable(figures));
    std::fputs((terminal ? std::format("\r{:.79}\x1b[K", line) : line + '\n').c_str(), stderr);
  };
}

Result<Exit> list_recipes(const std::filesystem::path& root) {
  WEIR_LET(const auto recipes, training::find_recipes(root));
  if (recipes.empty()) std::println(stderr, "There is no recipe under the working folder.");
  for (const auto& [model, framework, script] : recipes) {
    std::println("{:15} {:11} {}", printable(model), framework,
                 printable(script.lexically_relative(root).string()));
  }
  return Exit::fine;
}

Result<Exit> launch_recipe(LaunchFlags flags) {
  flags.request.root = std::filesystem::current_path();
  if (flags.list) return list_recipes(flags.request.root);
  if (flags.timeout) {
    if (!(*flags.timeout > 0 && *flags.timeout <= 1e8)) {
      return invalid("--timeout must be above 0 and at most 1e8 seconds, got {}", *flags.timeout);
    }
    flags.options.timeout = from_seconds(*flags.timeout);
  }
  WEIR_LET(const training::TrainingJob job, training::prepare(flags.request));
  if (flags.dry_run) {
    WEIR_LET(const std::string script, training::rehearse(job, flags.options));
    std::print("{}", script);
    return Exit::fine;
  }

  const bool terminal = isatty(STDERR_FILENO) != 0;
  flags.options.progress = training_progress(terminal);
  WEIR_LET(const training::Finished finished, training::run_job(job, flags.options));
  if (terminal) std::fputs("\r\x1b[K", stderr);
  const std::string where =
      std::format("Logs and result: {}\n", printable(finished.folder.string()));
  std::print("{}", flags.json ? to_json(finished.run) : as_table(finished.run) + where);
  if (finished.signal != 0) {
    return static_cast<Exit>(128 + finished.signal);  // As a shell reports it.
  }
  return finished.run.outcome == results::Outcome::passed ? Exit::fine : Exit::finding;
}

void add_launch_flags(CLI::App& bench, LaunchFlags& flags) {
  training::JobOptions& request = flags.request;
  bench.add_option("-e,--execmodel", request.model, "The model; needed if there are several")
      ->type_name("MODEL");
  bench
      .add_option("-f,--framework", request.framework,
                  "pytorch, tensorflow or mindspore; needed if the model has several")
      ->type_name("NAME");
  bench.add_option("-y,--yamlpath", request.yaml, "Settings, in place of yaml/MODEL.yaml")
      ->type_name("YAML");
  bench.add_option("--hardware", request.hardware, "Or -hw: 1p, 2p, 4p, 8p, cluster or ct")
      ->type_name("NAME")
      ->capture_default_str();
  auto* host = bench.add_flag("--host", "Or -host: use no container, as by default");
  auto* docker =
      bench.add_flag("--docker", request.in_container, "Or -docker: run in docker_image");
  docker->excludes(host);
  bench.add_option("--engine", flags.options.engine, "By default, the first that answers")
      ->check(CLI::IsMember({"docker", "podman"}))
      ->type_name("NAME")
      ->needs(docker);
  bench.add_option("--timeout", flags.timeout, "End the run after this long")->type_name("SECONDS");
  bench.add_option("--results", flags.options.results, "Where each run gets a folder")
      ->type_name("DIR")
      ->default_str(std::string(results::kDefaultFolder));
  bench.add_flag("-l,--list", flags.list, "List the recipes under the working folder");
  bench.add_flag("--dry-run", flags.dry_run, "Print the commands, and start nothing");
  bench.add_flag("--json", flags.json, "Print the result as JSON");
}

Command add_bench_params(CLI::App& bench) {
  const auto words = std::make_shared<std::pair<std::string, std::string>>();
  CLI::App* command = bench.add_subcommand("params", "Print a recipe's settings, for Bash's eval");
  command->add_option("YAML", words->first)->type_name("")->required();
  command->add_option("SECTION", words->second, "Such as pytorch_config")
      ->type_name("")
      ->required();
  return {command, [words]() -> Result<Exit> {
            WEIR_LET(const auto section, training::read_section(words->first, words->second));
            std::print("{}", as_exports(section));
            return Exit::fine;
          }};
}

}  // namespace

void spell_out_bench_flags(std::vector<std::string>& arguments) {
  if (arguments.empty() || arguments.front() != "bench") return;
  for (std::string& word : arguments) {
    if (word == "-hw" || word.starts_with("-hw=")) word.replace(0, 3, "--hardware");
    if (word == "-host" || word == "-docker") word.insert(0, "-");
  }
}

Command add_bench(CLI::App& program) {
  const auto flags = std::make_shared<LaunchFlags>();
  CLI::App* bench = program.add_subcommand("bench", "Benchmark a training recipe or a server");
  bench->require_subcommand(0, 1);
  const std::vector subcommands = {add_bench_load(*bench), add_bench_sweep(*bench),
                                   add_bench_compare(*bench), add_bench_report(*bench),
                                   add_bench_params(*bench)};
  add_launch_flags(*bench, *flags);
  return {bench, [bench, flags, subcommands]() -> Result<Exit> {
            for (const Command& command : subcommands) {
              if (!*command.flags) continue;
              if (bench->parse_order().empty()) return command.run();
              return invalid("{} is for recipes; the flags of '{}' go after that word",
                             bench->parse_order().front()->get_name(), command.flags->get_name());
            }
            return launch_recipe(*flags);
          }};
}

}  // namespace weir::cli

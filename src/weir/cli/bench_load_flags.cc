#include "weir/cli/bench_load_flags.h"

#include <algorithm>
#include <limits>

#include "weir/bench/load/lengths.h"

namespace weir::cli {
namespace {

using loadgen::Scenario;

constexpr int kMaxInFlight = 16'384;
constexpr double kMaxLoadSeconds = 86'400;

template <typename Target>
CLI::Option* add_load_time(CLI::App& command, const std::string& name, Target& target,
                           const std::string& description, double least) {
  return command
      .add_option_function<double>(
          name, [&target](double seconds) { target = from_seconds(seconds); }, description)
      ->type_name("SECONDS")
      ->check(number_from(least, kMaxLoadSeconds));
}

// MLPerf spells it SingleStream.
Scenario scenario_called(const std::string& name) {
  const auto plain = [](std::string_view text) {
    std::string word = lower(text);
    std::erase_if(word, [](char c) { return c == '-' || c == '_'; });
    return word;
  };
  const auto& names = loadgen::kScenarioNames;
  const auto* const found = std::ranges::find(names, plain(name), plain);
  if (found != names.end()) return static_cast<Scenario>(found - names.begin());
  throw CLI::ValidationError(
      "--scenario",
      std::format("it must be one of {}; got {}", comma_list(names, std::identity()), quote(name)));
}

void add_scenario_flags(CLI::App& command, LoadFlags& flags) {
  loadgen::Plan& plan = flags.study.plan;
  command.option_defaults()->group("LOAD");
  command
      .add_option_function<std::string>(
          "--scenario",
          [&flags](const std::string& name) { flags.scenario = scenario_called(name); },
          comma_list(loadgen::kScenarioNames, std::identity()))
      ->type_name("NAME");
  command
      .add_option("--concurrency", flags.concurrencies,
                  "Clients, each of which waits for its reply")
      ->type_name("N[,N...]")
      ->delimiter(',')
      ->allow_extra_args(false)
      ->check(number_from(1, kMaxInFlight));
  command.add_option("--rate", flags.rate, "Requests a second, arriving at random")
      ->type_name("NUMBER")
      ->check(number_from(0.001, 1e7));
  command
      .add_option_function<double>(
          "--latency-bound", [&plan](double ms) { plan.bound = from_seconds(ms / 1000); },
          "The most that p99 may be. By itself, it asks for the peak rate within that")
      ->type_name("MS")
      ->check(number_from(0.001, 1000 * kMaxLoadSeconds));
  command.add_option("--max-in-flight", plan.max_in_flight, "For the server and offline scenarios")
      ->type_name("N")
      ->capture_default_str()
      ->check(number_from(1, kMaxInFlight));
}

void add_time_flags(CLI::App& command, LoadFlags& flags) {
  loadgen::Plan& plan = flags.study.plan;
  add_load_time(command, "--warm-up", flags.study.warm_up, "Load that is not measured", 0)
      ->default_str("1");
  auto* least =
      add_load_time(command, "--duration", plan.duration, "The least time to measure for", 0.01);
  least->default_str("10");
  auto* most = add_load_time(command, "--max-duration", flags.max_duration,
                             "How long to go on until it is stable [3 times --duration]", 0.01);
  command.add_option("--queries", plan.queries, "Measure exactly this many, however long it takes")
      ->type_name("N")
      ->check(number_from<std::int64_t>(1, loadgen::kMaxQueries))
      ->excludes(least, most);
  add_load_time(command, "--timeout", plan.timeout, "How long the server may answer nothing", 0.01)
      ->default_str("60");
}

void add_recipe_flags(CLI::App& command, loadgen::InputOptions& input_options) {
  command.option_defaults()->group("MADE-UP REQUESTS")->always_capture_default();
  command
      .add_option("--samples", input_options.count, "How many different requests to cycle through")
      ->type_name("N")
      ->check(number_from<std::size_t>(1, loadgen::kMaxSamples));
  command.add_option("--rows", input_options.rows, "The size of the batch axis")
      ->type_name("N")
      ->check(number_from<std::int64_t>(1, loadgen::Lengths::kMax));
  command
      .add_option("--length", input_options.lengths,
                  "Of other variable axes: N, uniform:LEAST,MOST or lognormal:MU,SIGMA[,MOST]")
      ->type_name("LENGTHS");
  command.add_option("--ids", input_options.ids, "Integers are below this")
      ->type_name("N")
      ->check(number_from<std::int64_t>(1, std::int64_t{1} << 53));
  command.add_option("--seed", input_options.seed, "For the requests, and for when they arrive")
      ->type_name("N")
      ->check(number_from<std::uint64_t>(0, std::numeric_limits<std::uint64_t>::max()));
  command.option_defaults()->always_capture_default(false);
  command.add_option("--shape", input_options.shapes, "An input's shape, with -1 for the length")
      ->type_name("NAME=SIZES")
      ->allow_extra_args(false);
}

void add_file_flags(CLI::App& command, LoadFlags& flags) {
  loadgen::Workload& workload = flags.workload;
  command.option_defaults()->group("REQUESTS FROM FILES, AND REPLIES");
  auto* input = command
                    .add_option("--input", workload.inputs,
                                "NAME=FILE.npy, a request's .npz, or a folder of those")
                    ->type_name("FILE")
                    ->allow_extra_args(false);
  auto* bodies = command
                     .add_option("--bodies", workload.bodies,
                                 "JSON to post as it is: one body, one a line, or a folder")
                     ->type_name("FILE")
                     ->allow_extra_args(false)
                     ->excludes(input);
  for (const char* name : {"--samples", "--rows", "--length", "--ids", "--shape"}) {
    command.get_option(name)->excludes(input, bodies);
  }
  command.add_flag("--json-tensors", flags.json_tensors, "Over HTTP, use JSON instead of binary")
      ->excludes(bodies);
  auto* expect = command
                     .add_option("--expect", workload.expected,
                                 "The right outputs, like --input [the server's, alone]")
                     ->type_name("FILE")
                     ->allow_extra_args(false);
  auto* tolerance = command
                        .add_option("--tolerance", workload.tolerance,
                                    "For floats [1e-4 for float32, and to suit other types]")
                        ->type_name("NUMBER")
                        ->check(number_from(0.0, 1.0));
  command
      .add_flag_callback(
          "--no-check", [&workload] { workload.check = false; }, "Look only at each reply's status")
      ->excludes(expect, tolerance);
}

}  // namespace

void add_load_flags(CLI::App& command, LoadFlags& flags) {
  command.add_option("--results", flags.results, "Where the result's folder goes")
      ->type_name("DIR")
      ->default_str(std::string(results::kDefaultFolder));
  command.add_flag("--json", flags.json, "Print the result as JSON");
  add_scenario_flags(command, flags);
  add_time_flags(command, flags);
  add_recipe_flags(command, flags.workload.input_options);
  add_file_flags(command, flags);
}

}  // namespace weir::cli

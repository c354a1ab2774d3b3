#include <algorithm>
#include <format>

#include "weir/bench/load/lengths.h"
#include "weir/cli/bench_load_flags.h"

namespace weir::cli {

using loadgen::Scenario;

Result<loadgen::Study> study_of(const LoadFlags& flags) {
  WEIR_TRY(loadgen::Lengths::parse(flags.workload.input_options.lengths));
  loadgen::Study study = flags.study;
  loadgen::Plan& plan = study.plan;
  const bool arrivals = flags.rate || (plan.bound && flags.concurrencies.empty());
  plan.scenario = flags.scenario.value_or(arrivals ? Scenario::server : Scenario::concurrency);
  const std::string_view name = name_of(plan.scenario);
  if (flags.rate && plan.scenario != Scenario::server) {
    return invalid("--rate is for the server scenario, not {}", name);
  }
  if (!flags.concurrencies.empty()) {
    if (plan.scenario != Scenario::concurrency) {
      return invalid("--concurrency is for the scenario of that name, not {}", name);
    }
    study.concurrencies = flags.concurrencies;
    std::ranges::sort(study.concurrencies);
    study.concurrencies.erase(std::ranges::unique(study.concurrencies).begin(),
                              study.concurrencies.end());
  }
  study.search = plan.scenario == Scenario::server && !flags.rate;
  if (study.search && !plan.bound) {
    return invalid("the server scenario needs --rate, or --latency-bound to search for one");
  }
  plan.rate = flags.rate.value_or(plan.rate);
  plan.seed = flags.workload.input_options.seed;
  plan.max_duration = flags.max_duration.value_or(3 * plan.duration);
  if (plan.max_duration < plan.duration) {
    return invalid("--max-duration must be at least --duration, {:g} s; got {:g}",
                   to_seconds(plan.duration), to_seconds(plan.max_duration));
  }
  return study;
}

results::Facts settings_of(const loadgen::Study& study, const LoadFlags& flags) {
  const loadgen::Plan& plan = study.plan;
  const loadgen::Workload& workload = flags.workload;
  const loadgen::InputOptions& input_options = workload.input_options;
  results::Facts facts;
  const auto add = [&facts](const char* name, const auto& value) {
    facts.emplace_back(name, std::format("{}", value));
  };
  const auto list = [](const auto& items) {
    return comma_list(items, [](const auto& item) { return std::string(item); });
  };

  add("scenario", name_of(plan.scenario));
  if (plan.scenario == Scenario::concurrency) {
    add("concurrency", std::format("{:n}", study.concurrencies));
  }
  if (plan.scenario == Scenario::server || plan.scenario == Scenario::offline) {
    add("max in flight", plan.max_in_flight);
  }
  if (flags.rate) add("rate", *flags.rate);
  if (plan.bound) add("latency bound, ms", loadgen::to_milliseconds(*plan.bound));
  add("warm-up, s", to_seconds(study.warm_up));
  plan.queries ? add("queries", *plan.queries) : add("duration, s", to_seconds(plan.duration));
  add("seed", plan.seed);
  if (!workload.bodies.empty()) {
    add("bodies", list(workload.bodies));
    return facts;
  }
  add("tensors", flags.json_tensors ? "JSON" : "binary");
  if (!workload.inputs.empty()) {
    add("inputs", list(workload.inputs));
    return facts;
  }
  add("made-up requests",
      std::format("{}, with rows {}, length {} and ids below {}", input_options.count,
                  input_options.rows, input_options.lengths, input_options.ids));
  if (!input_options.shapes.empty()) add("shapes", list(input_options.shapes));
  return facts;
}

}  // namespace weir::cli

#include "weir/bench/load/record.h"

#include <algorithm>
#include <array>
#include <format>
#include <utility>

namespace weir::loadgen {
namespace {

using results::Better;

constexpr double kBusiest = 0.9;
constexpr double kLatestShare = 0.1;
constexpr double kTimerMilliseconds = 0.2;  // Waking takes about this long, however idle.

struct Latency {
  std::string_view name;
  Duration Figures::* value;
  Better better = Better::lower;
};

constexpr Latency kMedian = {"p50 latency", &Figures::p50};
constexpr Latency kP99 = {"p99 latency", &Figures::p99};
constexpr std::array<Latency, 5> kLatencies = {{kMedian,
                                                {"p90 latency", &Figures::p90},
                                                kP99,
                                                {"mean latency", &Figures::mean},
                                                {"max latency", &Figures::max, Better::neither}}};

std::vector<Figures> windows_of(const Trial& trial) {
  std::vector<Figures> windows;
  if (trial.window <= Duration::zero()) return windows;
  for (Duration end = trial.window; end <= trial.elapsed; end += trial.window) {
    const Figures window = summarize(trial.timings, end - trial.window, end);
    if (window.queries > 0) windows.push_back(window);
  }
  return windows;
}

std::optional<std::string> bottleneck_of(const Trial& trial, const Figures& figures) {
  if (trial.busy > kBusiest) {
    return std::format("it was busy {:.0f}% of the time", 100 * trial.busy);
  }
  const double late = to_milliseconds(trial.lateness) / static_cast<double>(trial.sent);
  if (trial.plan.scenario == Scenario::server &&
      late > std::max(kTimerMilliseconds, kLatestShare * to_milliseconds(figures.mean))) {
    return std::format("it sent requests {:.3g} ms late on average", late);
  }
  return std::nullopt;
}

}  // namespace

bool meets_bound(const Trial& trial) {
  if (trial.fell_behind || trial.timings.empty()) return false;
  const Figures figures = trial.figures();
  const Duration judged =
      trial.plan.scenario == Scenario::single_stream ? figures.p90 : figures.p99;
  return judged <= trial.plan.bound.value_or(Duration::max());
}

std::vector<std::string> faults_of(const Trial& trial) {
  std::vector<std::string> faults;
  for (const auto& [kind, what] :
       {std::pair{&trial.errors, "failed"}, {&trial.mismatches, "got a wrong answer"}}) {
    if (kind->count == 0) continue;
    faults.push_back(std::format("{} of {} requests {}; the first was {}", kind->count, trial.sent,
                                 what, kind->first));
  }
  return faults;
}

std::vector<std::string> warnings_of(const Trial& trial) {
  const Plan& plan = trial.plan;
  const Figures figures = trial.figures();
  std::vector<std::string> warnings;
  if (const auto needed = queries_needed(plan.percentile()); figures.queries < needed) {
    warnings.push_back(std::format("too few queries: a p{:.0f} needs {}, and there were {}",
                                   100 * plan.percentile(), needed, figures.queries));
  }
  if (!trial.stable) {
    warnings.push_back(std::format("not stable: the last {} windows differ by more than {:.0f}%",
                                   kWindows, 100 * kStableWithin));
  }
  if (const auto sign = bottleneck_of(trial, figures)) {
    warnings.push_back("the generator may be the bottleneck: " + *sign);
  }
  if (plan.scenario == Scenario::server && trial.held > 0) {
    warnings.push_back(std::format(
        "{} requests waited in the generator, with {} in flight; their latency includes the wait",
        trial.held, plan.max_in_flight));
  }
  return warnings;
}

void add_figures(const Trial& trial, std::string_view suffix, results::Run& record) {
  const Figures whole = trial.figures();
  const std::vector<Figures> windows = windows_of(trial);
  const auto add = [&](std::string_view name, const char* unit, Better better,
                       double value) -> auto& {
    return record.figures.emplace_back(std::format("{}{}", name, suffix), unit, better, value);
  };
  // At a given rate, throughput is the plan's and not the server's.
  const Better throughput =
      trial.plan.scenario == Scenario::server ? Better::neither : Better::higher;
  auto& rates = add("throughput", "queries/s", throughput, whole.throughput).repeats;
  for (const Figures& window : windows) rates.push_back(window.throughput);
  for (const auto& [name, value, better] : kLatencies) {
    if (whole.queries == 0) break;
    auto& repeats = add(name, "ms", better, to_milliseconds(whole.*value)).repeats;
    for (const Figures& window : windows) repeats.push_back(to_milliseconds(window.*value));
  }
  add("queries", "", Better::neither, static_cast<double>(whole.queries));
  add("errors", "", Better::lower, static_cast<double>(trial.errors.count));
  add("wrong answers", "", Better::lower, static_cast<double>(trial.mismatches.count));
  add("generator busy", "%", Better::neither, 100 * trial.busy);
}

void add_point(const Trial& trial, const std::string& label, results::Run& record) {
  const Figures figures = trial.figures();
  if (figures.queries == 0) return;
  for (const Latency& latency : {kMedian, kP99}) {
    auto series = std::ranges::find(record.series, latency.name, &results::Series::name);
    if (series == record.series.end()) {
      series = record.series.insert(
          series, {std::string(latency.name), {"throughput", "queries/s"}, {"latency", "ms"}, {}});
    }
    auto& points = series->points;
    points.insert(std::ranges::upper_bound(points, figures.throughput, {}, &results::Point::x),
                  {figures.throughput, to_milliseconds(figures.*latency.value), label});
  }
}

}  // namespace weir::loadgen

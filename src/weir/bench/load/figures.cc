#include "weir/bench/load/figures.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <ranges>
#include <vector>

namespace weir::loadgen {
namespace {

auto finished_in(const Timings& timings, Duration begin, Duration end) {
  return std::ranges::subrange(std::ranges::upper_bound(timings, begin, {}, &Timing::finished),
                               std::ranges::upper_bound(timings, end, {}, &Timing::finished));
}

// In seconds, since the sum of a long overload would overflow a Duration.
double mean_latency(const auto& timings) {
  double total = 0;
  for (const Timing& timing : timings) total += to_seconds(timing.latency);
  return total / static_cast<double>(timings.size());
}

bool agree_closely(const std::array<double, kWindows>& values) {
  const auto [least, most] = std::ranges::minmax(values);
  return most <= least * (1 + kStableWithin);
}

}  // namespace

Figures summarize(const Timings& timings, Duration begin, Duration end) {
  const auto stretch = finished_in(timings, begin, end);
  if (stretch.empty()) return {};
  auto latencies =
      stretch | std::views::transform(&Timing::latency) | std::ranges::to<std::vector>();
  const std::int64_t count = std::ssize(latencies);
  const auto percentile = [&](std::int64_t percent) {
    const auto ranked = latencies.begin() + ((((count * percent) + 99) / 100) - 1);
    std::ranges::nth_element(latencies, ranked);
    return *ranked;
  };
  return {.queries = count,
          .throughput = static_cast<double>(count) / to_seconds(end - begin),
          .mean = from_seconds(mean_latency(stretch)),
          .p50 = percentile(50),
          .p90 = percentile(90),
          .p99 = percentile(99),
          .max = percentile(100)};
}

bool is_stable(const Timings& timings, Scenario scenario, Duration window, Duration end) {
  std::array<double, kWindows> counts{};
  std::array<double, kWindows> latencies{};
  for (std::size_t i = 0; i < kWindows; ++i, end -= window) {
    const auto stretch = finished_in(timings, end - window, end);
    if (stretch.empty()) return false;
    counts[i] = static_cast<double>(stretch.size());
    latencies[i] = mean_latency(stretch);
  }
  return (scenario == Scenario::server || agree_closely(counts)) &&
         (scenario == Scenario::offline || agree_closely(latencies));
}

std::int64_t queries_needed(double percentile) {
  constexpr double kDoubt = 0.01;
  return static_cast<std::int64_t>(std::ceil(std::log(kDoubt) / std::log(percentile)));
}

}  // namespace weir::loadgen

#include "weir/model/statistics.h"

#include <algorithm>

namespace weir {

void Latencies::add(Duration elapsed) {
  const auto bound = std::ranges::lower_bound(kBoundSeconds, to_seconds(elapsed));
  ++counts[static_cast<std::size_t>(bound - kBoundSeconds.begin())];
}

void ComputeTimes::add(const Timing& timing) {
  gather.add(timing.gather);
  run.add(timing.run);
  scatter.add(timing.scatter);
}

void RequestCounter::count_success(Duration elapsed, std::int64_t samples) {
  const std::scoped_lock lock(mutex_);
  statistics_.succeeded.add(elapsed);
  statistics_.latency.add(elapsed);
  statistics_.samples += samples;
  statistics_.last_request = std::chrono::system_clock::now();
}

void RequestCounter::count_failure(Duration elapsed) {
  const std::scoped_lock lock(mutex_);
  statistics_.failed.add(elapsed);
}

void RequestCounter::forget() {
  const std::scoped_lock lock(mutex_);
  statistics_ = {};
}

RequestStatistics RequestCounter::read() const {
  const std::scoped_lock lock(mutex_);
  return statistics_;
}

void BatchStatistics::add_execution(const Execution& execution) {
  const Geometry& geometry = execution.geometry;
  batches[geometry.real_samples].add(execution.timing);
  ++executions;
  padded_executions += geometry.padded && !geometry.packed ? 1 : 0;
  elements += geometry.elements();
  padding_elements += geometry.elements() - geometry.real_elements;
  if (geometry.elements() > largest_batch.elements()) largest_batch = geometry;
}

}  // namespace weir

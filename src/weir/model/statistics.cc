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

void Statistics::add_execution(const Execution& execution) {
  const Geometry& geometry = execution.geometry;
  ++executions;
  padded_executions += geometry.padded && !geometry.packed ? 1 : 0;
  elements += geometry.elements();
  padding_elements += geometry.elements() - geometry.real_elements;
  batches[geometry.real_samples].add(execution.timing);
  if (geometry.elements() > largest_batch.elements()) largest_batch = geometry;
}

}  // namespace weir

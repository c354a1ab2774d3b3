#include "weir/model/statistics.h"

namespace weir {

void ComputeTally::add(const Timing& timing) {
  gather.add(timing.gather);
  run.add(timing.run);
  scatter.add(timing.scatter);
}

void Statistics::add_execution(const Execution& execution) {
  const Geometry& geometry = execution.geometry;
  ++executions;
  padded_executions += geometry.padded ? 1 : 0;
  batches[geometry.real_samples].add(execution.timing);
  if (geometry.elements() > largest_batch.elements()) largest_batch = geometry;
}

}  // namespace weir

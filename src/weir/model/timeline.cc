#include "weir/model/timeline.h"

#include <algorithm>

namespace weir {

void Timeline::add(const Contract& contract, std::span<const Slice> slices,
                   const Execution& execution) {
  const Geometry& geometry = execution.geometry;
  const std::scoped_lock lock(mutex_);
  Batch& batch = ring_.at(added_ % kBatches);
  batch.number = added_++;
  batch.end = Clock::now();
  batch.timing = execution.timing;
  batch.geometry = geometry;
  batch.slices.resize(std::min(slices.size(), kMaxSlices));
  for (std::size_t i = 0; SliceRecord& record : batch.slices) {
    const Slice& slice = slices[i++];
    const QueuedRequest& request = QueuedRequest::of(slice);
    record.request = request.number;
    record.name.assign(request.id, 0, kMaxNameBytes);
    record.begin = slice.begin;
    record.end = slice.end;
    record.request_samples = slice.request->count;
    record.lengths = geometry.padded ? lengths_of(contract, slice) : geometry.lengths;
    record.arrival = request.arrival;
  }
}

std::vector<Timeline::Batch> Timeline::latest() const {
  const std::scoped_lock lock(mutex_);
  std::vector<Batch> batches;
  for (std::uint64_t number = added_ - std::min(added_, kBatches); number < added_; ++number) {
    batches.push_back(ring_.at(number % kBatches));
  }
  return batches;
}

}  // namespace weir

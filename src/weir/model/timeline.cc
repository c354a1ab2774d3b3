#include "weir/model/timeline.h"

#include <algorithm>

namespace weir {

void Timeline::add(const Contract& contract, std::span<const Rider> riders,
                   const Execution& execution) {
  const Geometry& geometry = execution.geometry;
  const std::scoped_lock lock(mutex_);
  Batch& batch = ring_.at(added_ % kBatches);
  batch.number = added_++;
  batch.end = Clock::now();
  batch.timing = execution.timing;
  batch.geometry = geometry;
  batch.parts.resize(std::min(riders.size(), kMaxParts));
  for (std::size_t i = 0; Part& part : batch.parts) {
    const auto& [call, slice] = riders[i++];
    part.request = call->id;
    part.name.assign(call->name, 0, kMaxNameBytes);
    part.begin = slice.begin;
    part.end = slice.end;
    part.request_samples = slice.request->count;
    part.lengths = geometry.padded ? lengths_of(contract, slice) : geometry.lengths;
    part.arrival = call->arrival;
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

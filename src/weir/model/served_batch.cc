#include "weir/model/served_batch.h"

#include <algorithm>
#include <format>
#include <memory>
#include <ranges>

namespace weir {

ServedBatch keep(const Contract& contract, std::span<const Slice> slices,
                 const Execution& execution, Copy copy) {
  ServedBatch served{.execution = execution};
  for (const auto [slice, answer] : std::views::zip(slices, served.execution.answers)) {
    if (const QueuedRequest& request = QueuedRequest::of(slice);
        copy == Copy::borrowed && !request.borrowed) {
      served.requests.push_back(request.shared_from_this());
      served.slices.push_back(slice);
      continue;
    }
    served.requests.push_back(std::make_shared<Samples>(copy_of(contract, slice)));
    served.slices.push_back(all_of(*served.requests.back()));
    for (BlockOutputs& block : answer) {
      block.begin -= slice.begin;
      for (Value& output : block.outputs) output.tensor = copy_of(output.tensor);
    }
  }
  return served;
}

void offer_to_probe(Prober& prober, const Contract& contract, std::span<const Slice> slices,
                    const Execution& execution) {
  const bool asked =
      std::ranges::any_of(slices, [](auto& slice) { return QueuedRequest::of(slice).probe; });
  prober.consider(execution, asked, [&](ProbedBatch& probed) {
    probed.batch = keep(contract, slices, execution, Copy::all);
    for (const Slice& slice : slices) {
      const QueuedRequest& request = QueuedRequest::of(slice);
      probed.ids.push_back(request.id.empty() ? std::format("#{}", request.number) : request.id);
    }
  });
}

}  // namespace weir

#include "weir/model/served_batch.h"

#include <algorithm>
#include <format>
#include <memory>
#include <ranges>

namespace weir {

ServedBatch keep(const Contract& contract, std::span<const Rider> riders,
                 const Execution& execution, Copy copy) {
  ServedBatch served{.execution = execution};
  for (const auto [rider, answer] : std::views::zip(riders, served.execution.answers)) {
    if (copy == Copy::borrowed && !rider.call->borrowed) {
      served.requests.emplace_back(rider.call, &rider.call->samples);
      served.slices.push_back(rider.slice);
      continue;
    }
    served.requests.push_back(std::make_shared<Samples>(copy_of(contract, rider.slice)));
    served.slices.push_back(all_of(*served.requests.back()));
    for (BlockOutputs& block : answer) {
      block.begin -= rider.slice.begin;
      for (Value& output : block.outputs) output.tensor = copy_of(output.tensor);
    }
  }
  return served;
}

void offer_to_probe(Prober& prober, const Contract& contract, std::span<const Rider> riders,
                    const Execution& execution) {
  const bool asked = std::ranges::any_of(riders, [](auto& rider) { return rider.call->probe; });
  prober.consider(execution, asked, [&](ProbedBatch& probed) {
    probed.batch = keep(contract, riders, execution, Copy::all);
    for (const auto& [call, slice] : riders) {
      probed.ids.push_back(call->name.empty() ? std::format("#{}", call->id) : call->name);
    }
  });
}

}  // namespace weir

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
      served.portions.push_back(rider.portion);
      continue;
    }
    served.requests.push_back(std::make_shared<Samples>(copy_of(contract, rider.portion)));
    served.portions.push_back(all_of(*served.requests.back()));
    for (Piece& piece : answer) {
      piece.begin -= rider.portion.begin;
      for (Value& output : piece.outputs) output.tensor = copy_of(output.tensor);
    }
  }
  return served;
}

void offer_to_probe(Prober& prober, const Contract& contract, std::span<const Rider> riders,
                    const Execution& execution) {
  const bool asked = std::ranges::any_of(riders, [](auto& rider) { return rider.call->probe; });
  prober.consider(execution, asked, [&](Specimen& specimen) {
    specimen.batch = keep(contract, riders, execution, Copy::all);
    for (const auto& [call, portion] : riders) {
      specimen.ids.push_back(call->name.empty() ? std::format("#{}", call->id) : call->name);
    }
  });
}

}  // namespace weir

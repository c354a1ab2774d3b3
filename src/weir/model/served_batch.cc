#include "weir/model/served_batch.h"

#include <algorithm>
#include <format>
#include <memory>
#include <ranges>

namespace weir {
namespace {

void keep_for_probe(ProbedBatch& probed, const Contract& contract, std::span<const Slice> slices,
                    const Execution& execution) {
  probed.batch = keep(contract, slices, execution, Copy::all);
  for (const Slice& slice : slices) {
    const QueuedRequest& request = QueuedRequest::of(slice);
    probed.ids.push_back(request.id.empty() ? std::format("#{}", request.number) : request.id);
    probed.parts.emplace_back(request.number, slice.begin, request.count);
  }
}

}  // namespace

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
    keep_for_probe(probed, contract, slices, execution);
  });
}

void offer_failure_to_probe(Prober& prober, const Contract& contract, Slice slice,
                            const Error& error) {
  const bool asked = QueuedRequest::of(slice).probe;
  // The twin would crash the runner again, which other requests need.
  if (!asked && error.message.starts_with(kCrashed)) return;
  const Execution execution{.geometry = geometry_of(contract, {&slice, 1}), .answers = {Answer()}};
  const auto keep_input = [&](ProbedBatch& probed) {
    keep_for_probe(probed, contract, {&slice, 1}, execution);
    probed.failure = error.message;
  };
  prober.consider(execution, asked, keep_input, true);
}

}  // namespace weir

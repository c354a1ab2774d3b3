#include "weir/model/settings.h"

#include <algorithm>
#include <limits>

namespace weir {
namespace {

// One execution gains little from more threads than this; more executions use them better.
constexpr int kThreadsPerWorker = 4;

// While one computes, the other gathers its next batch and copies it.
constexpr int kWorkersPerGpu = 2;

// A token id is one element that grows into thousands, so sequences of them get a budget of
// their own: 32 samples of 512.
constexpr std::int64_t kTokenBudget = 16'384;

bool takes_only_tokens(const Contract& contract) {
  const auto tokens = [](const InputLayout& input) {
    return input.meaning == Meaning::indices && !input.lengths.empty();
  };
  const auto features = [](const InputLayout& input) {
    return input.kind != Kind::shared && input.meaning == Meaning::values;
  };
  return std::ranges::any_of(contract.inputs, tokens) &&
         std::ranges::none_of(contract.inputs, features);
}

// Where the user chose the mode there were no trials, so nothing is known against any length.
Lengths longest_padding(const Contract& contract) {
  Lengths any;
  any.fill(std::numeric_limits<std::int64_t>::max());
  return contract.padding_limits.value_or(any);
}

}  // namespace

Parallelism ModelSettings::parallelism(int cores) const {
  const Devices chosen =
      devices.value_or(Devices{{provider ? Device::Type::cuda : Device::Type::cpu}});
  if (chosen.front().type != Device::Type::cpu) {
    return {.workers = workers.value_or(kWorkersPerGpu) * static_cast<int>(chosen.size()),
            .threads = threads.value_or(1),
            .devices = chosen};
  }
  const int worker_count =
      workers.value_or(std::max(1, cores / threads.value_or(kThreadsPerWorker)));
  return {.workers = worker_count,
          .threads = threads.value_or(std::max(1, cores / worker_count)),
          .shared_pool = !threads && worker_count < cores};
}

Policy ModelSettings::policy(const Contract& contract, const Signature& signature) const {
  const auto fixed = contract.fixed_samples;
  const std::int64_t usual_budget =
      signature.exact_rows
          ? *signature.exact_rows * contract.footprint().elements({})
          : signature.packed_tokens.value_or(takes_only_tokens(contract) ? kTokenBudget
                                                                         : Policy().max_elements);
  // A fixed batch is computed whole however few samples are real, so limits below it save nothing.
  return {.max_samples = fixed.value_or(max_batch),
          .max_elements = max_elements.value_or(fixed ? std::int64_t{1} << 40 : usual_budget),
          .split = split,
          .overrun = overrun && !fixed,
          .filled = fixed.has_value(),
          .max_delay = max_delay,
          .paddable = contract.paddable,
          .free_padding = contract.packs_tokens,
          .footprint = contract.packs_tokens ? Footprint() : contract.footprint(),
          // Packed samples make a new shape with each total, whatever is rounded.
          .bucket_limits = signature.replays_shapes && !contract.packed()
                               ? std::optional(longest_padding(contract))
                               : std::nullopt};
}

}  // namespace weir

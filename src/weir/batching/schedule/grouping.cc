#include "weir/batching/schedule/grouping.h"

#include <algorithm>
#include <limits>
#include <utility>

namespace weir {
namespace {

// By elements, then by lengths, so that equal shapes stand together.
using Size = std::pair<std::int64_t, Lengths>;

// All the samples of one size.
struct Stack {
  Size size;
  std::int64_t samples;
};

std::vector<Stack> sorted_stacks(std::span<Job* const> jobs, std::span<const Size> sizes) {
  std::vector<Stack> stacks;
  for (std::size_t i = 0; i < jobs.size(); ++i) {
    auto at = std::ranges::lower_bound(stacks, sizes[i], {}, &Stack::size);
    if (at == stacks.end() || at->size != sizes[i]) at = stacks.insert(at, {sizes[i], 0});
    at->samples += jobs[i]->samples();
  }
  return stacks;
}

// Seconds to run `samples` samples of one padded size, in as many executions as the limits ask.
double group_cost(std::int64_t samples, std::int64_t elements, const Policy& policy,
                  const Cost& cost) {
  const std::int64_t capacity = policy.capacity(elements);
  const std::int64_t executions = (samples + capacity - 1) / capacity;
  const std::int64_t in_last = samples - ((executions - 1) * capacity);
  const std::int64_t computed = ((executions - 1) * policy.run_samples(capacity, elements)) +
                                policy.run_samples(in_last, elements);
  return (static_cast<double>(executions) * cost.overhead) +
         (static_cast<double>(computed) * cost.per_sample(elements));
}

// For each prefix of `stacks`, where the last group of its cheapest partition starts.
std::vector<std::size_t> last_group_starts(std::span<const Stack> stacks, const Policy& policy,
                                           const Cost& cost) {
  std::vector<double> cheapest(stacks.size() + 1, std::numeric_limits<double>::infinity());
  std::vector<std::size_t> starts(stacks.size() + 1);
  cheapest[0] = 0;
  for (std::size_t end = 1; end <= stacks.size(); ++end) {
    std::int64_t samples = 0;
    Lengths padded{};
    for (std::size_t begin = end; begin-- > 0;) {
      samples += stacks[begin].samples;
      padded = covering(padded, stacks[begin].size.second);
      const double total =
          cheapest[begin] + group_cost(samples, policy.footprint.elements(padded), policy, cost);
      if (total <= cheapest[end]) {
        cheapest[end] = total;
        starts[end] = begin;
      }
      // Each further stack is a further sample: past this, they could not share an execution.
      if (std::cmp_greater_equal(end - begin, policy.max_samples)) break;
    }
  }
  return starts;
}

// A batch whose work dwarfs the overhead gains nothing by growing, while its memory and the wait of
// every request behind it still do.
std::int64_t worthwhile_elements(std::int64_t sample_elements, const Policy& policy,
                                 const Cost& cost) {
  constexpr double kWorkPerOverhead = 25;
  constexpr double kHarmlessSeconds = 0.05;
  const double seconds = std::max(kWorkPerOverhead * cost.overhead, kHarmlessSeconds);
  const double each = cost.per_sample(sample_elements);
  if (policy.filled || each * static_cast<double>(policy.max_samples) <= seconds) {
    return policy.max_elements;
  }
  return std::min(
      policy.max_elements,
      static_cast<std::int64_t>(seconds / each * static_cast<double>(sample_elements)) + 1);
}

}  // namespace

Group group_with_first(std::span<Job* const> jobs, const Policy& policy, const Cost& cost) {
  std::vector<Size> sizes;
  sizes.reserve(jobs.size());
  for (const Job* job : jobs) {
    const Lengths lengths = policy.run_lengths(job->lengths);
    sizes.emplace_back(policy.footprint.elements(lengths), lengths);
  }
  const std::vector<Stack> stacks = sorted_stacks(jobs, sizes);
  const std::vector<std::size_t> starts = last_group_starts(stacks, policy, cost);

  std::size_t end = stacks.size();
  while (sizes.front() < stacks[starts[end]].size) end = starts[end];
  const Size& smallest = stacks[starts[end]].size;
  const Size& largest = stacks[end - 1].size;

  Group group{.max_elements = worthwhile_elements(largest.first, policy, cost)};
  for (std::size_t i = 0; i < jobs.size(); ++i) {
    if (smallest <= sizes[i] && sizes[i] <= largest) group.jobs.push_back(jobs[i]);
  }
  return group;
}

}  // namespace weir

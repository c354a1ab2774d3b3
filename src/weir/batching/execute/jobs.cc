#include "weir/batching/execute/jobs.h"

#include <algorithm>
#include <cmath>
#include <ranges>

#include "weir/batching/execute/admit.h"

namespace weir {
namespace {

// Whether one sample's part of a padded input is like those that the batch check tried. A mask
// with holes, or a sample that is nothing but padding, is not.
template <typename T>
bool ordinary(const Contract& contract, const InputLayout& layout, std::span<const T> sample,
              std::int64_t length) {
  const auto real = [&](T value) { return static_cast<double>(value) != layout.padding; };
  if (layout.meaning == Meaning::length) {
    return std::ranges::all_of(sample, [&](T value) {
      return static_cast<double>(value) >= static_cast<double>(contract.pads_masked ? 1 : length) &&
             static_cast<double>(value) <= static_cast<double>(length);
    });
  }
  if (layout.meaning == Meaning::values) {
    const auto huge = [&](T value) {
      return real(value) && std::abs(static_cast<double>(value)) > contract.largest_padded;
    };
    if (contract.largest_padded && std::ranges::any_of(sample, huge)) return false;
  } else if (!contract.pads_masked && !std::ranges::all_of(sample, real)) {
    return false;
  }
  if (layout.meaning == Meaning::mask) {
    const auto soft = [&](T value) {
      return real(value) && static_cast<double>(value) != layout.unmasked();
    };
    if (std::ranges::any_of(sample, soft)) return false;
    if (std::ssize(sample) == length && !std::ranges::is_partitioned(sample, real)) return false;
  }
  return std::ranges::any_of(sample, real);
}

bool safe_to_pad(const Contract& contract, Slice block, const Lengths& lengths) {
  const Lengths limits = contract.padding_limits.value_or(lengths);
  for (std::size_t i = 0; i < kMaxLengths; ++i) {
    if (contract.paddable[i] && (lengths[i] == 0 || lengths[i] > limits[i])) return false;
  }
  return std::ranges::all_of(std::views::iota(0UZ, contract.inputs.size()), [&](std::size_t input) {
    return contract.inputs[input].stand_in || values_allow_padding(contract, block, input);
  });
}

// Whether `next` can be added to the end of `job`.
bool extends(const Job& job, const Job& next, const Contract& contract, const Policy& policy) {
  if (job.mode != next.mode || job.mode == Mode::solo) return false;
  // Where requests may not be cut, samples of any length stay together and are padded.
  const std::int64_t padded = policy.footprint.elements(covering(job.lengths, next.lengths));
  const bool together = job.mode == Mode::padded && (!policy.split || policy.overrun) &&
                        next.end - job.begin <= policy.max_elements / padded;
  for (std::size_t i = 0; i < kMaxLengths; ++i) {
    if (job.lengths[i] != next.lengths[i] && !(together && contract.paddable[i])) return false;
  }
  return true;
}

}  // namespace

bool values_allow_padding(const Contract& contract, Slice slice, std::size_t input) {
  const InputLayout& layout = contract.inputs[input];
  // With no mask, a model can tell its padding only by the ids.
  const bool masked = std::ranges::contains(contract.inputs, Meaning::mask, &InputLayout::meaning);
  const bool telling = layout.meaning == Meaning::length ||
                       ((layout.meaning != Meaning::indices || !masked) && !layout.lengths.empty());
  if (!telling || layout.kind != Kind::dense || layout.spec.dtype == DType::bytes) return true;
  const std::size_t axis = layout.lengths.empty() ? 0 : layout.lengths[0].length;
  for (std::int64_t i = slice.begin; i < slice.end; ++i) {
    const Slice one{slice.request, i, i + 1};
    const Tensor sample = block_input(contract, one, input);
    const auto judge = [&]<typename T> {
      return ordinary(contract, layout, sample.elements<T>(), lengths_of(contract, one)[axis]);
    };
    if (!visit_numeric(sample.dtype(), judge)) return false;
  }
  return true;
}

Result<std::list<Job>> make_jobs(const Contract& contract, const Policy& policy,
                                 const Samples& request) {
  if (request.mode != Mode::solo && request.count > policy.max_samples && !policy.split &&
      !policy.overrun) {
    return invalid("the request has {} samples; the limit is {}, and splitting is off",
                   request.count, policy.max_samples);
  }
  if (request.mode != Mode::solo && request.count > kMaxBlocks * policy.max_samples) {
    return invalid("the request has {} samples; the limit is {} batches of {}", request.count,
                   kMaxBlocks, policy.max_samples);
  }
  std::list<Job> jobs;
  for_each_block(all_of(request), [&](Slice block) {
    Job job{.begin = block.begin,
            .end = block.end,
            .lengths = lengths_of(contract, block),
            .mode = request.mode,
            .batch_key = request.batch_key,
            .packed_elements = request.packed_elements};
    if (job.mode == Mode::padded && !contract.packs_tokens &&
        !safe_to_pad(contract, block, job.lengths)) {
      job.mode = Mode::same_shape;
    }
    if (jobs.empty() || !extends(jobs.back(), job, contract, policy)) {
      jobs.push_back(job);
    } else {
      jobs.back().end = job.end;
      jobs.back().lengths = covering(jobs.back().lengths, job.lengths);
    }
  });
  return jobs;
}

}  // namespace weir

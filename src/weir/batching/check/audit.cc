#include "weir/batching/check/audit.h"

#include <algorithm>

#include "weir/batching/check/agreement.h"
#include "weir/tensor/compare.h"

namespace weir {
namespace {

// For each output, the median over the batch of its values' size. A lone score near zero has the
// rounding error of the usual score, and only the rest of the batch shows how large that is.
std::vector<double> typical_in_batch(const Execution& execution, std::size_t subject) {
  const std::vector<Value>& own = execution.answers[subject].front().outputs;
  std::vector<double> typical;
  for (std::size_t output = 0; output < own.size(); ++output) {
    std::vector<double> sizes;
    sizes.reserve(execution.answers.size());
    for (const Answer& answer : execution.answers) {
      sizes.push_back(magnitudes_of(answer.front().outputs[output].tensor).median);
    }
    const double of_subject = sizes[subject];
    const auto median = sizes.begin() + ((std::ssize(sizes) - 1) / 2);
    std::ranges::nth_element(sizes, median);
    typical.push_back(std::max(*median, of_subject));
  }
  return typical;
}

}  // namespace

std::optional<Mismatch> audit(const Contract& contract, Worker& worker, const ServedBatch& served,
                              std::size_t subject, std::optional<double> tolerance,
                              const std::stop_token& stop) {
  const Slice slice = served.slices[subject];
  const Geometry& geometry = served.execution.geometry;
  const Answer& given = served.execution.answers[subject];
  const std::vector<double> typical = typical_in_batch(served.execution, subject);
  const auto differ = [&](const Answer& actual, const Answer& expected) {
    return Agreement{tolerance, typical}.find_difference(contract, *slice.request, actual,
                                                         expected);
  };

  const auto alone = execute_alone(contract, worker, slice, stop);
  if (!alone) return std::nullopt;
  auto difference = differ(given, *alone);
  if (!difference) return std::nullopt;

  const auto alone_again = execute_alone(contract, worker, slice, stop);
  if (!alone_again || differ(*alone_again, *alone)) return std::nullopt;
  const auto batch_again = execute(contract, worker, served.slices, geometry, stop);
  if (!batch_again || differ(batch_again->answers[subject], given)) return std::nullopt;

  // The same shapes, with copies of the subject where its neighbours were.
  std::vector<Slice> mirrored = {slice};
  mirrored.insert(mirrored.end(), static_cast<std::size_t>(geometry.real_samples - slice.count()),
                  {slice.request, slice.end - 1, slice.end});
  const auto by_itself = execute(contract, worker, mirrored, geometry, stop);
  if (!by_itself) return std::nullopt;
  if (differ(given, by_itself->answers.front())) {
    return Mismatch{Mismatch::Cause::neighbours, *std::move(difference)};
  }
  bool padded = false;
  for_each_block(slice, [&](Slice block) {
    padded = padded || lengths_of(contract, block) != geometry.lengths;
  });
  return Mismatch{padded ? Mismatch::Cause::padding : Mismatch::Cause::batch_size,
                  *std::move(difference)};
}

}  // namespace weir

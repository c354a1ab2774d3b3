#include "weir/bench/load/tensors.h"

#include <algorithm>
#include <format>

#include "weir/base/text.h"
#include "weir/tensor/compare.h"

namespace weir::loadgen {

std::optional<std::string> find_mismatch(const Tensors& actual, const Tensors& expected,
                                         std::optional<double> tolerance) {
  for (const auto& [name, tensor] : expected) {
    const auto found = std::ranges::find(actual, name, &NamedTensor::name);
    if (found == actual.end()) return std::format("there is no output {}", quote(name));
    const Tolerance allowed =
        tolerance ? Tolerance{*tolerance, *tolerance} : default_tolerance(tensor.dtype());
    if (const auto difference =
            find_difference({found->tensor}, {tensor}, allowed, magnitudes_of(tensor).median)) {
      return std::format("output {}: {}", quote(name), *difference);
    }
  }
  return std::nullopt;
}

}  // namespace weir::loadgen

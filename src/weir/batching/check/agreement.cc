#include "weir/batching/check/agreement.h"

#include "weir/base/text.h"
#include "weir/tensor/compare.h"

namespace weir {

std::optional<std::string> Agreement::find_difference(const Contract& contract,
                                                      const Samples& request, const Answer& actual,
                                                      const Answer& expected) const {
  for (std::size_t output = 0; output < contract.outputs.size(); ++output) {
    const auto wanted = join(contract, request, expected, output);
    if (!wanted) continue;  // No reply could hold this output, batched or not.
    const auto got = join(contract, request, actual, output);
    if (!got) return got.error().message;

    const Tolerance allowed =
        tolerance ? Tolerance{*tolerance, *tolerance} : default_tolerance(wanted->tensor.dtype());
    const double size = typical.empty() ? magnitudes_of(wanted->tensor).median : typical[output];
    if (const auto difference = weir::find_difference(*got, *wanted, allowed, size)) {
      return std::format("in output {}, {}", quote(contract.outputs[output].spec.name),
                         *difference);
    }
  }
  return std::nullopt;
}

}  // namespace weir

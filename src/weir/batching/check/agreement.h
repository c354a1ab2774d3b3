#pragma once

#include <optional>
#include <span>
#include <string>

#include "weir/batching/execute/scatter.h"

namespace weir {

// What counts as the same answer.
struct Agreement {
  std::optional<double> tolerance;  // In place of each datatype's own.
  // The size of each output's values. Where it is empty, that of the expected answer.
  std::span<const double> typical;

  // Describes the first output in which two answers for the same samples of `request` differ.
  [[nodiscard]] std::optional<std::string> find_difference(const Contract& contract,
                                                           const Samples& request,
                                                           const Answer& actual,
                                                           const Answer& expected) const;
};

}  // namespace weir

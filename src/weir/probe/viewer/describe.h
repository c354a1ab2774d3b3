#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <vector>

#include "weir/probe/viewer/dumps.h"

// The JSON that docs/reference/console.md describes. Each of these may block.
namespace weir::viewer {

inline constexpr std::size_t kMaxListed = 200;  // Of each root.
inline constexpr std::size_t kHistogramBins = 48;

// With a `request`, only those that hold a part of it.
std::string list_json(std::vector<Dumps::Entry> entries, const std::optional<std::string>& request);
std::string operators_json(const Dump& dump);

// As `weir compare --json` prints it.
Result<std::string> difference_json(const Dump& a, const Dump& b);

// What to show first: of two roots, the first executions to differ, pairing them in order.
Result<std::string> start_json(const Dumps& dumps);

// A tensor's summary, its histogram, and the places of its extremes.
std::string figures_json(const Tensor& array);

}  // namespace weir::viewer

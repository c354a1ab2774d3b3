#pragma once

#include <cstddef>
#include <span>
#include <string>

#include "weir/probe/viewer/dumps.h"

// The JSON that docs/reference/console.md describes. Each of these may block.
namespace weir::viewer {

inline constexpr std::size_t kMaxListed = 200;  // Of each root.
inline constexpr std::size_t kHistogramBins = 48;

std::string list_json(std::span<const Dumps::Entry> entries);
std::string operators_json(const Dump& dump);

// As `weir compare --json` prints it.
Result<std::string> difference_json(const Dump& a, const Dump& b);

// A tensor's summary, its histogram, and the places of its extremes.
std::string figures_json(const Tensor& array);

}  // namespace weir::viewer

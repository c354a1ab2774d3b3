#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "weir/bench/results/run.h"

namespace weir::results {

struct Line {
  std::string name;
  std::vector<Point> points;  // Finite, and at least one.
};

struct Plot {
  Axis x;
  Axis y;
  std::vector<Line> lines;
};

// The runs' series, grouped as Series describes. A run that did not pass joins no other's line.
std::vector<Plot> plots_of(std::span<const Run> runs);

// An HTML figure with an inline SVG. Line N has the class cN, modulo kColours.
std::string as_html(const Plot& plot);
inline constexpr std::size_t kColours = 6;

// `text` as it must be written in HTML's content and attributes.
std::string escaped(std::string_view text);

}  // namespace weir::results

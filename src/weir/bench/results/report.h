#pragma once

#include <span>
#include <string>

#include "weir/bench/results/comparison.h"
#include "weir/bench/results/run.h"

// Results for people to read.
namespace weir::results {

// The figures and notes, for a terminal.
std::string as_table(const Run& run);
std::string as_table(const Comparison& comparison);

// One HTML page that needs no other file and runs no script.
std::string as_page(std::span<const Run> runs);

// Four significant digits, with no exponent at everyday sizes.
std::string rounded(double value);

// The noise as a share of the value, such as "±1.2%", or "-" if it is unknown.
std::string noise_text(const Figure& figure);

}  // namespace weir::results

#pragma once

#include <string>

#include "weir/probe/compare/comparison.h"

namespace weir::compare {

// For people. Unless `whole`, long lists are cut to their first entries of interest.
std::string as_table(const Comparison& comparison, bool whole);

// RFC 4180, with a row for each pair of tensors, each unmatched operator and each problem.
std::string as_csv(const Comparison& comparison);

std::string as_json(const Comparison& comparison);

}  // namespace weir::compare

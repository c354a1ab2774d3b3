#pragma once

#include <cstdint>
#include <string>
#include <utility>
#include <vector>

#include "weir/base/error.h"

// The settings that a sweep tries, and their place in a weir.yaml.
namespace weir::loadgen {

// Keys of a weir.yaml, with their values. None at all leaves the model as it is.
using Tuning = std::vector<std::pair<std::string, std::int64_t>>;

std::string describe(const Tuning& tuning);  // "workers 2, threads 1"

// The values to try. Where workers or threads are not given, they are those that share out the
// cores.
struct Grid {
  std::vector<int> workers;
  std::vector<int> threads;
  std::vector<std::int64_t> max_batch = {1, 8, 32, 128};
  std::vector<std::int64_t> max_elements;
};

// Every combination, after the model as it is.
std::vector<Tuning> combinations(const Grid& grid, int cores);

// A weir.yaml's text with the keys of `tuning` set, and all else kept. Comments are kept too,
// unless the keys are not each at the start of a line.
Result<std::string> with_tuning(std::string yaml, const Tuning& tuning);

}  // namespace weir::loadgen

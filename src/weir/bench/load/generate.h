#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "weir/base/error.h"
#include "weir/bench/load/tensors.h"

namespace weir::loadgen {

inline constexpr std::size_t kMaxSamples = 1'000'000;
inline constexpr std::size_t kMaxSampleBytes = std::size_t{1} << 30;  // All of them together.

// How to make up requests. The same options give the same ones.
struct InputOptions {
  std::size_t count = 64;
  std::int64_t rows = 1;            // The size of a first axis that may be any size.
  std::string lengths = "16";       // Of every other such axis; drawn once for each request.
  std::vector<std::string> shapes;  // "NAME=1,3,-1" replaces a shape, and each -1 is the length.
  std::int64_t ids = 100;           // Integers are below this.
  std::uint64_t seed = 0;
};

// Values go by an input's type and name. Masks are ones, token types zeros, positions count up and
// lengths are the length. Other integers are ids, floats are in [0, 1), and strings are words.
Result<std::vector<Tensors>> generate(std::span<const InputSpec> inputs,
                                      const InputOptions& input_options);

}  // namespace weir::loadgen

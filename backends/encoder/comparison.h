#pragma once

#include <functional>
#include <span>
#include <vector>

#include "network.h"

// How near a network comes to its own FP32.
namespace weir::encoder {

// For each text, the states that its result is made from.
using Embeddings = std::vector<std::vector<float>>;

// Ends a pass that has been through every sublayer.
Embeddings embeddings_of(Pass& pass, const Tokens& tokens, Pool pool, std::size_t width);

// NaN if either side has one.
std::vector<double> cosines(const Embeddings& a, const Embeddings& b);

struct Comparison {
  std::vector<double> cosines;
  double seconds = 0;
  double fp32_seconds = 0;
};

// On this thread. It reads the FP32 weights a sublayer at a time, and keeps none. `between_steps`
// may throw to end it.
Comparison compare_with_fp32(const Network& network, std::span<const Sample> texts, Pool pool,
                             const std::function<void()>& between_steps);

}  // namespace weir::encoder

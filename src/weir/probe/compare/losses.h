#pragma once

#include <span>
#include <vector>

#include "weir/probe/compare/comparison.h"
#include "weir/probe/compare/dequantize.h"

namespace weir::compare {

// One execution, ready to be compared.
struct Side {
  explicit Side(const Execution& execution) : flow(execution), numbers(flow) {}
  Side(const Side&) = delete;
  Side& operator=(const Side&) = delete;
  ~Side() = default;

  Flow flow;
  Dequantizer numbers;
};

// What a row of the comparison was made from.
struct Compared {
  std::size_t row;
  const Match* match;
  const Slot* a;
  const Slot* b;
};

// One execution's share of a comparison. The pairs of a match are next to each other.
struct Layers {
  const Side& a;
  const Side& b;
  std::span<const Compared> pairs;
  std::span<const Row> rows;
};

// Whether the encoder engine ran the two in different arithmetic.
bool differ_in_arithmetic(const Match& match);

// The layers that add error, the largest first.
std::vector<Loss> rank_losses(const Layers& layers);

// Gives the first few of them their causes, and the nodes to leave out.
void explain(std::span<Loss> losses, const Layers& layers);

}  // namespace weir::compare

#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <stop_token>
#include <string>
#include <vector>

#include "weir/backend/engine.h"
#include "weir/batching/execute/execute.h"

namespace weir {

// A batch as it was served. It shares the requests' tensors and the answers', and copies neither.
struct ServedBatch {
  std::vector<std::shared_ptr<const Samples>> requests;  // What the slices point into.
  std::vector<Slice> slices;
  Execution execution;
};

struct Mismatch {
  enum class Cause : std::uint8_t {
    neighbours,  // Other requests' values reach this one: the model's fault, for everyone.
    padding,     // Padding changes this request's answer, whoever is beside it.
    batch_size,  // So does the mere number of samples.
  };

  Cause cause;
  std::string detail;
};

// Runs slice `subject` of a served batch alone. If that gives another answer, repeats both runs
// to rule out chance, and then finds the cause. Blocks.
std::optional<Mismatch> audit(const Contract& contract, Worker& worker, const ServedBatch& served,
                              std::size_t subject, std::optional<double> tolerance,
                              const std::stop_token& stop);

}  // namespace weir

#pragma once

#include <weir/backend.h>

#include <string>
#include <utility>
#include <vector>

#include "../support/spec.h"
#include "architectures/architecture.h"
#include "weir/tensor/decode.h"

namespace weir::encoder {

// A step of a pass, as the console and the probe show it.
struct Step {
  std::string name;
  std::string type;
  std::vector<std::string> inputs;
  std::vector<std::pair<std::string, Shape>> weights;
  std::string output;
  std::size_t width;
  bool per_token;       // Otherwise it has a row for each text.
  bool shared = false;  // It is the same for every text, so it is shown once, as PyTorch has it.
  std::optional<std::size_t> length;  // In tokens, if every sample has as many.

  [[nodiscard]] backend::Spec output_spec() const;
};

// As in the usual ONNX export.
std::vector<backend::Spec> input_specs(const Architecture& architecture);

// In the order in which a pass shows them. Between them they name every weight, and the last gives
// the model's output.
std::vector<Step> steps_of(const Architecture& architecture);

void describe(const Architecture& architecture, const WeirGraphSink& sink);

}  // namespace weir::encoder

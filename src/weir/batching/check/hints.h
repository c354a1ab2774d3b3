#pragma once

#include <chrono>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "weir/base/clock.h"
#include "weir/batching/execute/contract.h"

// What the user has said about a model. Whatever is set here is taken as true.
namespace weir {

struct TensorHints {
  std::optional<Kind> kind;
  std::optional<std::size_t> batch_axis;
  std::optional<std::string> offsets;  // The tensor that cuts this ragged one.
  std::optional<LodForm> form;         // How this tensor spells offsets.
};

struct InputHints : TensorHints {
  std::optional<DType> datatype;
  std::optional<Shape> shape;
  std::optional<Meaning> meaning;
  std::optional<double> padding;
  std::optional<std::int64_t> vocabulary;
  std::optional<Tensor> sample;  // A valid value, to make trial inputs from.
};

struct OutputHints : TensorHints {
  std::optional<std::vector<std::size_t>> trim;  // Axes that follow the inputs' lengths, in order.
};

struct Hints {
  std::optional<Mode> mode;
  bool batches =
      false;  // The model's own settings give a batch size, so its samples are independent.
  std::map<std::string, InputHints> inputs;
  std::map<std::string, OutputHints> outputs;
  // By input: the only shapes that requests will have. Those that the model can't take are ignored.
  std::map<std::string, Shape> only_shapes;
  std::string origin = "weir.yaml";  // For errors.
  std::optional<double> tolerance;   // Both relative and absolute, for every float type.
  Duration check_timeout = std::chrono::seconds(30);

  [[nodiscard]] InputHints input(const std::string& name) const {
    return inputs.contains(name) ? inputs.at(name) : InputHints();
  }
  [[nodiscard]] OutputHints output(const std::string& name) const {
    return outputs.contains(name) ? outputs.at(name) : OutputHints();
  }
};

// Adds what follows from inputs that have defaults: a default stands for a whole request, so it is
// shared, and if it may vary in shape, and so perhaps follow the batch, then every input is.
Hints with_defaults(Hints hints, const Signature& signature);

// `signature` with the shapes that the hints give. Fails if they name a tensor that the model
// lacks, or contradict it.
Result<Signature> apply_hints(Signature signature, const Hints& hints);

}  // namespace weir

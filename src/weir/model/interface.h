#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "weir/model/view.h"
#include "weir/tensor/lod.h"

// The tensors that a model is to show its clients, where they are not simply its own. Each `where`
// is the FILE:LINE that said so, and every shape has its batch axis.
namespace weir {

struct DeclaredPort : Port {
  std::optional<Shape> reshape;  // The shape as the model sees it, if that differs.
  bool flat = false;             // The model takes it as one axis, each sample after the last.
  std::optional<std::filesystem::path> labels_file;
  std::optional<std::string> shaped_like;  // The input whose shape this flat output is given.
  std::string where;

  [[nodiscard]] Shape model_shape() const { return flat ? Shape{-1} : reshape.value_or(shape); }
};

// An input that the server works out from the shape of another.
struct DerivedInput {
  enum class Kind : std::uint8_t { counts, ends, offsets, longest, shapes, flat_shapes };

  Kind kind = Kind::counts;
  std::string name;
  DType dtype = DType::int32;
  std::string source;
  std::string where;

  // How it spells offsets, if it does.
  [[nodiscard]] std::optional<LodForm> lod_form() const {
    if (kind == Kind::counts) return LodForm::counts;
    if (kind == Kind::ends) return LodForm::ends;
    return kind == Kind::offsets ? std::optional(LodForm::offsets) : std::nullopt;
  }
};

// What Paddle's clients call a tensor.
struct PortAlias {
  std::string name;
  std::string alias;
  bool lod = false;
  std::string where;
};

struct PortAliases {
  std::vector<PortAlias> inputs;
  std::vector<PortAlias> outputs;
};

struct Interface {
  std::filesystem::path file;         // That declares it.
  std::optional<bool> batched;        // Whether the first axis of every tensor counts samples.
  std::vector<DeclaredPort> inputs;   // Empty if they are left to the model.
  std::vector<DeclaredPort> outputs;  // Likewise.
  std::vector<DerivedInput> derived_inputs;
  std::optional<PortAliases> aliases;
};

}  // namespace weir

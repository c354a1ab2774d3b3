#pragma once

#include <cstdint>
#include <optional>
#include <string_view>
#include <unordered_map>

#include "weir/probe/compare/flow.h"

namespace weir::compare {

// What ONNX Runtime's quantizers add to the name of a tensor that they store as integers.
inline constexpr std::string_view kQuantizedSuffix = "_quantized";

// The real numbers that a quantized tensor with one scale can hold.
struct Grid {
  double step;
  double low;
  double high;

  [[nodiscard]] Tensor round(const Tensor& reals) const;
  bool operator==(const Grid&) const = default;
};

// Finds the scale and zero point of each quantized tensor of an execution, among its other tensors.
class Dequantizer {
 public:
  explicit Dequantizer(const Flow& flow);

  [[nodiscard]] bool covers(const Slot& slot) const {
    return scales_.contains(&flow_->value(slot));
  }

  // As FP32 if it is quantized, and otherwise as it is stored. Nothing if its scale was not kept.
  [[nodiscard]] Values values(const Slot& slot) const;

  // Of codes, or of what a DequantizeLinear made of them.
  [[nodiscard]] std::optional<Grid> grid_of(const Slot& slot) const;

 private:
  struct Scale {
    const Slot* scale;
    const Slot* zero_point;  // Null for 0.
    const Node* user;        // It says which axis a list of scales runs along.
  };

  void add(const Slot& codes, const Node& user, std::size_t scale);
  void add_given(const Node& node);
  void add_named();
  void pass_through(const Node& node);

  const Flow* flow_;
  std::unordered_map<const Slot*, Scale> scales_;
};

}  // namespace weir::compare

#pragma once

#include <array>
#include <cstdint>
#include <limits>
#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "weir/tensor/tensor.h"

namespace weir::compare {

// What the tensors of a layer show of why it lost accuracy.
struct Cause {
  enum class Kind : std::uint8_t { overflow, nan, mask, clipped, outlier, underflow, weight };

  struct Channel {
    std::size_t axis;
    std::int64_t index;
  };

  Kind kind;
  std::string text;
  std::size_t row = 0;     // The comparison's, of the tensor that shows it.
  std::int64_t index = 0;  // Flat, of the element that shows it best.
  std::optional<Channel> channel;

  // A neighbouring tensor whose largest magnitude lies between these has the same trouble.
  double trouble_from = std::numeric_limits<double>::infinity();
  double trouble_to = std::numeric_limits<double>::infinity();
};

inline constexpr std::array<std::string_view, 7> kCauseNames = {
    "overflow", "nan", "mask", "clipped_range", "outlier_channel", "underflow", "weight"};

// One tensor of the layer, as real numbers of one shape.
struct Evidence {
  std::size_t row;
  std::string label;  // Such as "its output".
  bool weight;
  bool differs;
  bool damaged;  // Much of the layer's error shows in it, and did not come in with it.
  Tensor a;
  Tensor b;
};

struct LayerKind {
  bool quantized;
  bool half;         // It works in FP16.
  bool convolution;  // Its channels are axis 1, and not the last.
};

// The output comes first in `tensors`.
std::optional<Cause> find_cause(std::span<const Evidence> tensors, LayerKind layer);

}  // namespace weir::compare

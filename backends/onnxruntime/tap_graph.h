#pragma once

#include <onnx/onnx_pb.h>

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

namespace weir::ort {

inline constexpr const char* kTapDomain = "weir";
inline constexpr const char* kTapType = "Tap";
inline constexpr const char* kTapIndex = "index";

// A node that has a tap: what can be told of it without running.
struct TappedNode {
  struct Operand {
    std::string name;
    bool constant;
  };

  // Where a node of an If, a Loop or a Scan lies.
  struct Body {
    std::size_t owner;                   // The tap of the node that holds it.
    std::optional<std::int64_t> branch;  // Else the body runs once for each iteration.
    std::string name;
  };

  std::optional<Body> body;
  std::int64_t position;  // In its graph.
  std::string name;
  std::string op_type;
  std::string parameters;         // As JSON.
  std::vector<Operand> operands;  // What the tap takes: the node's inputs, and then its outputs.
  std::size_t input_count = 0;
  std::vector<std::size_t> children;
};

// Adds to each node a tap, a node that reads its tensors and yields nothing, so that the graph
// computes what it did. Each tap's index is its place in the result.
std::vector<TappedNode> add_taps(onnx::ModelProto& model);

}  // namespace weir::ort

#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "weir/backend/signature.h"

namespace weir {

using Integers = std::vector<std::int64_t>;

// An operator, named and meant as in ONNX.
struct Node {
  std::string name;
  std::string op_type;
  std::vector<std::string> inputs;
  std::vector<std::string> outputs;
  std::map<std::string, Integers, std::less<>> attributes;
  std::int64_t opset = 0;
  std::optional<std::size_t> parent;  // The If or Loop that holds it.

  // The name, or for a nameless node one made of its operator and first output.
  [[nodiscard]] std::string label() const;
  [[nodiscard]] std::int64_t attribute(std::string_view key, std::int64_t otherwise) const;
};

// What is known of a value without running the model.
struct ValueFacts {
  std::optional<DType> dtype;
  std::optional<std::vector<Axis>> axes;
  bool constant = false;
  std::optional<Integers> content;  // For a short list of constant integers.
};

struct Graph {
  std::vector<Node> nodes;  // In an order that could run; an If or Loop precedes what it holds.
  std::unordered_map<std::string, ValueFacts> values;

  // Blank facts for an unknown value or a position past the node's inputs.
  [[nodiscard]] const ValueFacts& facts(const std::string& value) const;
  [[nodiscard]] const ValueFacts& input_facts(const Node& node, std::size_t position) const;

  // A list that older opsets give as attribute `key` and newer ones as the input at `position`.
  // Empty if the node gives neither; nothing if it is only known at run time.
  [[nodiscard]] std::optional<Integers> list(const Node& node, std::string_view key,
                                             std::size_t position) const;
};

}  // namespace weir

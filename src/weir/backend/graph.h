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
  std::optional<std::size_t> body;    // Which of the graph's bodies it is in.
  std::string domain;                 // Empty for ONNX's own operators.
  std::map<std::string, std::vector<double>, std::less<>> reals;
  std::map<std::string, std::vector<std::string>, std::less<>> texts;

  // The name, or for a nameless node one made of its operator and first output.
  [[nodiscard]] std::string label() const;
  [[nodiscard]] std::int64_t attribute(std::string_view key, std::int64_t otherwise) const;
  [[nodiscard]] std::string_view text(std::string_view key, std::string_view otherwise) const;
};

// A branch of an If, or the body of a Loop or a Scan.
struct Body {
  std::size_t holder;
  std::string name;
  std::vector<std::string> inputs;
  std::vector<std::string> outputs;
};

// What is known of a value without running the model.
struct ValueFacts {
  std::optional<DType> dtype;
  std::optional<std::vector<Axis>> axes;
  bool constant = false;
  std::optional<Integers> content;  // For a short list of constant integers.
  std::vector<double> reals;        // For a short list of other constant numbers.
};

struct Graph {
  std::vector<Node> nodes;  // In an order that could run; an If or Loop precedes what it holds.
  std::unordered_map<std::string, ValueFacts> values;
  std::vector<Body> bodies;

  // Blank facts for an unknown value or a position past the node's inputs.
  [[nodiscard]] const ValueFacts& facts(const std::string& value) const;
  [[nodiscard]] const ValueFacts& input_facts(const Node& node, std::size_t position) const;
};

}  // namespace weir

#include "weir/backend/graph.h"

#include <format>

namespace weir {

std::string Node::label() const {
  if (!name.empty()) return name;
  return outputs.empty() ? op_type : std::format("{}({})", op_type, outputs.front());
}

std::int64_t Node::attribute(std::string_view key, std::int64_t otherwise) const {
  const auto found = attributes.find(key);
  return found == attributes.end() || found->second.empty() ? otherwise : found->second.front();
}

std::string_view Node::text(std::string_view key, std::string_view otherwise) const {
  const auto found = texts.find(key);
  return found == texts.end() || found->second.empty() ? otherwise : found->second.front();
}

const ValueFacts& Graph::facts(const std::string& value) const {
  static const ValueFacts blank;
  const auto found = values.find(value);
  return found == values.end() ? blank : found->second;
}

const ValueFacts& Graph::input_facts(const Node& node, std::size_t position) const {
  return facts(position < node.inputs.size() ? node.inputs[position] : "");
}

}  // namespace weir

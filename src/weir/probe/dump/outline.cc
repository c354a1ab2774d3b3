#include "weir/probe/dump/outline.h"

#include <algorithm>
#include <ranges>
#include <set>

#include "weir/base/json.h"
#include "weir/probe/dump/names.h"

namespace weir {
namespace {

using Node = Outline::Node;
using Names = std::vector<std::string>;

Names names_of(const std::vector<Operand>& operands, const std::string& unnamed) {
  Names names;
  for (const Operand& operand : operands) {
    names.push_back(operand.name.empty() ? unnamed + std::to_string(names.size()) : operand.name);
  }
  return names;
}

// For a level that is no operator itself: what its children take and none makes, and the reverse.
void infer_ends(Node& node) {
  std::set<std::string> made;
  std::set<std::string> taken;
  for (const Node& child : node.children | std::views::values) {
    for (const std::string& input : child.inputs) {
      if (taken.insert(input).second && !made.contains(input)) node.inputs.push_back(input);
    }
    made.insert_range(child.outputs);
  }
  std::ranges::set_difference(made, taken, std::back_inserter(node.outputs));
}

Json to_json(Node node) {
  if (node.type.empty()) infer_ends(node);
  Json json = {{"opName", node.name},
               {"opType", node.type.empty() ? "Graph" : node.type},
               {"param", Json::parse(node.parameters, nullptr, false)},
               {"inTensors", node.inputs},
               {"outTensors", node.outputs}};
  if (!json["param"].is_object()) json["param"] = Json::object();
  if (node.children.empty()) return json;
  json["internalTensors"] = json["nodes"] = Json::array();
  for (Node& child : node.children | std::views::values) {
    for (const std::string& output : child.outputs) {
      if (!std::ranges::contains(node.outputs, output)) json["internalTensors"].push_back(output);
    }
    json["nodes"].push_back(to_json(std::move(child)));
  }
  return json;
}

}  // namespace

void Outline::add(const Operator& ran) {
  const auto repeat = [](const Step& step) { return step.id > 0 && step.name == kIteration; };
  if (std::ranges::any_of(ran.path, repeat)) return;
  Node* node = &root_;
  for (std::size_t depth = 0; const Step& step : ran.path) {
    node = &node->children[step.id];
    node->name = step.name + "_" + id_of(std::span(ran.path).first(++depth));
  }
  node->type = ran.type;
  node->parameters = ran.parameters;
  node->inputs = names_of(ran.inputs, node->name + "_input_");
  node->outputs = names_of(ran.outputs, node->name + "_output_");
}

Status Outline::write(DumpFolder& folder, std::string_view model) const {
  Node root = root_;
  root.name = model;
  const Json whole = to_json(std::move(root));
  for (const Json& layer : whole.value("nodes", Json::array())) {
    const std::string name = safe_name(layer["opName"].get<std::string>());
    WEIR_TRY(folder.publish(folder.info("layer") / (name + ".json"), dump(layer)));
  }
  return folder.publish(folder.info("model") / (safe_name(model) + ".json"), dump(whole));
}

}  // namespace weir

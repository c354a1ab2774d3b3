#include "model_file.h"

#include <algorithm>
#include <fstream>
#include <set>
#include <stdexcept>

#include "adapt.h"

namespace weir::ort {
namespace {

class RunOrder {
 public:
  explicit RunOrder(const onnx::GraphProto& graph) {
    std::vector<int> waiting;
    for (int i = 0; i < graph.node_size(); ++i) {
      unmade_.insert(graph.node(i).output().begin(), graph.node(i).output().end());
      waiting.push_back(i);
    }
    unmade_.erase("");
    while (std::erase_if(waiting, [&](int i) { return place(graph.node(i), i); }) > 0) {
    }
  }

  std::vector<int> positions;

 private:
  [[nodiscard]] bool ready(const onnx::NodeProto& node) const {
    const auto made = [&](const std::string& input) { return !unmade_.contains(input); };
    const auto body_ready = [&](const onnx::AttributeProto& attribute) {
      return std::ranges::all_of(attribute.g().node(), [&](auto& inner) { return ready(inner); });
    };
    return std::ranges::all_of(node.input(), made) &&
           std::ranges::all_of(node.attribute(), body_ready);
  }

  bool place(const onnx::NodeProto& node, int position) {
    if (!ready(node)) return false;
    for (const std::string& output : node.output()) unmade_.erase(output);
    positions.push_back(position);
    return true;
  }

  std::set<std::string> unmade_;
};

}  // namespace

onnx::ModelProto read_model(const std::string& path) {
  onnx::ModelProto model;
  if (std::ifstream file(path, std::ios::binary); !model.ParseFromIstream(&file)) {
    throw std::runtime_error("the file is not in ONNX's own format");
  }
  adapt(model);
  return model;
}

std::optional<std::string> adapted_model(const std::string& path) {
  onnx::ModelProto model;
  std::ifstream file(path, std::ios::binary);
  if (!model.ParseFromIstream(&file) || !adapt(model)) return std::nullopt;
  return model.SerializeAsString();
}

std::vector<int> run_order(const onnx::GraphProto& graph) { return RunOrder(graph).positions; }

}  // namespace weir::ort

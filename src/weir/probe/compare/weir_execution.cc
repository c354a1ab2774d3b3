#include <fstream>

#include "weir/base/json.h"
#include "weir/probe/compare/capture.h"
#include "weir/probe/compare/execution.h"
#include "weir/tensor/files/bin.h"

namespace weir::compare {
namespace {

namespace fs = std::filesystem;

Figures parse_figures(const Json& tensor) {
  const auto get = [&](const char* key) -> std::optional<double> {
    if (tensor.at(key).is_null()) return std::nullopt;
    return tensor.at(key).get<double>();
  };
  return {get("nan"), get("pos_inf"), get("neg_inf"), get("min"),
          get("max"), get("mean"),    get("norm")};
}

Result<Node> parse_node(const std::string& line, const fs::path& execution) try {
  const Json json = Json::parse(line);
  Node node{json.at("id"), json.at("name"), json.at("type"), json.at("kernel")};
  node.folder = execution / json.at("folder").get<std::string>();
  for (const bool output : {false, true}) {
    for (int index = 0; const Json& tensor : json.at(output ? "outputs" : "inputs")) {
      Slot slot{.output = output,
                .index = std::to_string(index++),
                .name = tensor.at("name"),
                .constant = tensor.at("constant"),
                .dtype = dtype_named(tensor.at("dtype").get<std::string>()),
                .shape = tensor.at("shape"),
                .figures = parse_figures(tensor)};
      WEIR_TRY(checked_element_count(slot.shape));
      if (const Json& file = tensor.at("file"); !file.is_null()) {
        slot.file = node.folder / file.get<std::string>();
      }
      if (tensor.contains("axes")) tensor.at("axes").get_to(slot.axes.emplace());
      node.slots.push_back(std::move(slot));
    }
  }
  return node;
} catch (const Json::exception& failure) {
  return invalid("{}", failure.what());
}

}  // namespace

Execution read_weir_execution(const fs::path& folder) {
  Execution execution;
  if (const auto capture = read_capture(folder)) {
    execution.pytorch = capture->pytorch;
    execution.outputs = capture->outputs;
    execution.failure = capture->failure;
  } else {
    execution.problems.push_back(capture.error().message);
  }
  const std::string file = folder / kOperatorsFile;
  std::ifstream lines(file);
  if (!lines) execution.problems.push_back("can't read " + file);
  std::string line;
  for (int number = 1; std::getline(lines, line); ++number) {
    if (auto node = parse_node(line, folder)) {
      execution.nodes.push_back(*std::move(node));
    } else {
      execution.problems.push_back(std::format("{}:{}: {}", file, number, node.error().message));
    }
  }
  return execution;
}

}  // namespace weir::compare

#include "weir/batching/check/flow.h"

#include <algorithm>
#include <array>
#include <string_view>

#include "weir/base/text.h"
#include "weir/batching/check/rules.h"

namespace weir {
namespace {

using namespace std::string_view_literals;

constexpr std::array kCopying = {
    "Cast"sv,  "Concat"sv, "Expand"sv,  "Flatten"sv, "Gather"sv,    "Identity"sv, "Reshape"sv,
    "Slice"sv, "Split"sv,  "Squeeze"sv, "Tile"sv,    "Transpose"sv, "Unsqueeze"sv};

struct OperandOf {
  std::string_view op_type;
  std::size_t position;
};

// Operands that decide how much an operator allocates, or how long it runs.
constexpr auto kSteering = std::to_array<OperandOf>({
    {"AffineGrid", 1},
    {"BlackmanWindow", 0},
    {"CenterCropPad", 1},
    {"Col2Im", 1},
    {"ConstantOfShape", 0},
    {"DFT", 1},
    {"Expand", 1},
    {"HammingWindow", 0},
    {"HannWindow", 0},
    {"Loop", 0},
    {"MaxUnpool", 2},
    {"MelWeightMatrix", 0},
    {"MelWeightMatrix", 1},
    {"OneHot", 1},
    {"Pad", 1},
    {"Range", 0},
    {"Range", 1},
    {"Range", 2},
    {"Reshape", 1},
    {"Resize", 1},
    {"Resize", 2},
    {"Resize", 3},
    {"RoiAlign", 1},
    {"STFT", 1},
    {"STFT", 3},
    {"Tile", 1},
    {"TopK", 1},
    {"Upsample", 1},
});

struct Lookup {
  OperandOf indices;
  std::size_t table;
};

constexpr auto kLookups = std::to_array<Lookup>({
    {{"Gather", 1}, 0},
    {{"GatherElements", 1}, 0},
    {{"GatherBlockQuantized", 1}, 0},
    {{"EmbedLayerNormalization", 0}, 2},
    {{"EmbedLayerNormalization", 1}, 4},
});

bool feeds(const ValueSet& values, const Node& node, OperandOf operand) {
  return node.op_type == operand.op_type && operand.position < node.inputs.size() &&
         values.contains(node.inputs[operand.position]);
}

bool passes(const Node& node, const ValueSet& reached, Through through) {
  const auto is_reached = [&](const std::string& input) { return reached.contains(input); };
  if (through == Through::copies) {
    if (!std::ranges::contains(kCopying, node.op_type) || node.inputs.empty()) return false;
    if (node.op_type != "Concat") return is_reached(node.inputs.front());
  }
  if (through == Through::values && (node.op_type == "Shape" || node.op_type == "Size")) {
    return false;
  }
  return std::ranges::any_of(node.inputs, is_reached);
}

std::optional<std::int64_t> rows_of_table(const Graph& graph, const Node& node, Lookup lookup) {
  const auto& axes = graph.input_facts(node, lookup.table).axes;
  if (!axes) return std::nullopt;
  std::int64_t axis = node.attribute("axis", 0);
  if (axis < 0) axis += std::ssize(*axes);
  if (axis < 0 || axis >= std::ssize(*axes)) return std::nullopt;
  const Axis& rows = (*axes)[static_cast<std::size_t>(axis)];
  return rows.size > 0 ? std::optional(rows.size) : std::nullopt;
}

}  // namespace

ValueSet reach(const Graph& graph, ValueSet sources, Through through) {
  for (std::size_t i = 0; i < graph.nodes.size(); ++i) {
    if (!passes(graph.nodes[i], sources, through)) continue;
    for (const Body& body : graph.bodies) {
      if (body.holder == i) sources.insert(body.inputs.begin(), body.inputs.end());
    }
    // What a branch or a body computes may leave through the nodes that hold it.
    for (std::optional at = i; at; at = graph.nodes[*at].parent) {
      sources.insert(graph.nodes[*at].outputs.begin(), graph.nodes[*at].outputs.end());
      if (through == Through::copies) break;
    }
    sources.erase("");
  }
  return sources;
}

std::optional<std::int64_t> find_vocabulary(const Graph& graph, const std::string& input) {
  ValueSet whole = {input};
  std::optional<std::int64_t> least;
  for (const Node& node : graph.nodes) {
    if (node.parent) continue;
    if (trace::among(node.op_type, "Cast Flatten Identity Reshape Squeeze Transpose Unsqueeze") &&
        feeds(whole, node, {node.op_type, 0})) {
      whole.insert(node.outputs.begin(), node.outputs.end());
    }
    for (const Lookup& lookup : kLookups) {
      const auto rows =
          feeds(whole, node, lookup.indices) ? rows_of_table(graph, node, lookup) : std::nullopt;
      if (rows) least = std::min(*rows, least.value_or(*rows));
    }
  }
  return least;
}

InputUse guess_use(const TensorSpec& input) {
  if (!is_integer(input.dtype)) return {};
  // Any integer might be a size. The tables are the smallest that such names usually index.
  InputUse use{.steers = true};
  if (mentions(input.name, {"ids", "tokens", "indices", "words"})) use.table_rows = 4;
  if (mentions(input.name, {"type", "segment"})) use.table_rows = 2;
  return use;
}

bool draws_random_numbers(const Graph& graph, const Node& node) {
  if (node.op_type == "Dropout") {
    constexpr std::size_t kTrainingMode = 2;
    return node.inputs.size() > kTrainingMode && !node.inputs[kTrainingMode].empty() &&
           graph.input_facts(node, kTrainingMode).content != Integers{0};
  }
  return node.op_type.starts_with("Random") || node.op_type == "Bernoulli" ||
         node.op_type == "Multinomial";
}

const Node* find_random_node(const Graph& graph) {
  const auto found = std::ranges::find_if(
      graph.nodes, [&](const Node& node) { return draws_random_numbers(graph, node); });
  return found == graph.nodes.end() ? nullptr : &*found;
}

bool takes_extremes(const Graph& graph) {
  return std::ranges::any_of(graph.nodes, [](const Node& node) {
    return node.op_type == "ReduceMax" || node.op_type == "ReduceMin";
  });
}

InputUse find_use(const Graph& graph, const TensorSpec& spec) {
  const std::string& input = spec.name;
  const ValueSet copies = reach(graph, {input}, Through::copies);
  const ValueSet derived = reach(graph, {input}, Through::values);
  InputUse use;
  bool unknown = false;  // Its values go to an operator that Weir knows nothing of.
  for (const Node& node : graph.nodes) {
    for (const Lookup& lookup : kLookups) {
      if (!feeds(copies, node, lookup.indices)) continue;
      if (const auto rows = rows_of_table(graph, node, lookup)) {
        use.table_rows = std::min(*rows, use.table_rows.value_or(*rows));
      }
    }
    const auto copied = [&](const std::string& name) { return copies.contains(name); };
    unknown =
        unknown || (trace::rule_for(node) == nullptr && std::ranges::any_of(node.inputs, copied));
    const auto fed = [&](OperandOf operand) { return feeds(derived, node, operand); };
    use.steers = use.steers || std::ranges::any_of(kSteering, fed);
    const auto divisor = graph.input_facts(node, 1).dtype;
    use.divides =
        use.divides || (divisor && is_integer(*divisor) && (fed({"Div", 1}) || fed({"Mod", 1})));
  }
  return unknown && !use.table_rows && is_integer(spec.dtype) ? guess_use(spec) : use;
}

}  // namespace weir

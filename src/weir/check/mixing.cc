#include "weir/check/mixing.h"

#include <algorithm>
#include <ranges>
#include <string_view>
#include <unordered_map>

#include "weir/check/flow.h"

namespace weir {
namespace {

using Position = std::optional<std::int64_t>;

bool among(std::string_view op_type, std::string_view list) {
  return std::ranges::any_of(std::views::split(list, ' '),
                             [&](auto name) { return std::string_view(name) == op_type; });
}

// Operators that leave each axis where it is, but for broadcasting.
constexpr std::string_view kAxisKeeping =
    "Abs Add And AveragePool BatchNormalization Cast CastLike Ceil Celu Clip Concat Conv "
    "ConvTranspose Cos CumSum DequantizeLinear Div Dropout Elu Equal Erf Exp Expand Floor Gelu "
    "GlobalAveragePool GlobalMaxPool Greater GreaterOrEqual GroupNormalization HardSigmoid "
    "HardSwish Identity InstanceNormalization IsInf IsNaN LayerNormalization LeakyRelu Less "
    "LessOrEqual Log LogSoftmax LpNormalization Max MaxPool Mean Min Mish Mod Mul Neg Not Or PRelu "
    "Pad Pow QuantizeLinear Reciprocal Relu Resize Round Selu Sigmoid Sign Sin Slice Softmax "
    "Softplus Softsign Split Sqrt Sub Sum Tanh ThresholdedRelu Tile TopK Where Xor";

constexpr std::string_view kSelecting =
    "ArgMax ArgMin GlobalMaxPool Hardmax ReduceMax ReduceMin TopK Unique";

bool reduces(const Node& node) {
  return node.op_type.starts_with("Reduce") || among(node.op_type, "ArgMax ArgMin");
}

class Tracker {
 public:
  Tracker(const Graph& graph, const Seeds& seeds)
      : graph_(&graph),
        carriers_(
            reach(graph, std::ranges::to<ValueSet>(seeds | std::views::keys), Through::values)) {
    for (const auto& [input, axis] : seeds) {
      if (!axis) continue;
      positions_[input] = *axis;
      const auto& axes = graph.facts(input).axes;
      if (axes && *axis < std::ssize(*axes)) {
        names_.insert((*axes)[static_cast<std::size_t>(*axis)].name);
      }
    }
    names_.erase("");
  }

  std::vector<Mixer> search() {
    std::vector<Mixer> mixers;
    for (const Node& node : graph_->nodes) {
      for (std::size_t i = 0; i < node.inputs.size(); ++i) {
        if (!carriers_.contains(node.inputs[i])) continue;
        for (const Position axis : positions_in(node.inputs[i])) {
          if (const auto action = mixing(node, i, axis); !action.empty()) {
            mixers.emplace_back(node.label(), node.op_type, std::string(action),
                                among(node.op_type, kSelecting));
          }
          if (const Position after = axis ? follow(node, i, *axis) : std::nullopt) {
            for (const std::string& output : node.outputs) positions_.emplace(output, *after);
          }
        }
      }
    }
    return mixers;
  }

 private:
  // Shape inference knows best where it kept the axis's name; the rules below cover the rest.
  // Attention scores have the axis twice. A value that has lost it gives one empty position.
  [[nodiscard]] std::vector<Position> positions_in(const std::string& value) const {
    std::vector<Position> named;
    if (const auto& facts = graph_->facts(value); facts.axes) {
      for (const auto& [position, axis] : std::views::enumerate(*facts.axes)) {
        if (names_.contains(axis.name)) named.emplace_back(position);
      }
    }
    if (!named.empty()) return named;
    const auto found = positions_.find(value);
    return {found == positions_.end() ? Position() : found->second};
  }

  [[nodiscard]] Position rank(const std::string& value) const {
    const auto& axes = graph_->facts(value).axes;
    return axes ? Position(std::ssize(*axes)) : std::nullopt;
  }

  // Counts `axis` from the front. With no known rank, one counted from the back lies past any
  // other.
  [[nodiscard]] std::int64_t resolve(std::int64_t axis, const std::string& value) const {
    return axis >= 0 ? axis : axis + rank(value).value_or(2 * kMaxRank);
  }

  [[nodiscard]] std::optional<Integers> resolved(std::optional<Integers> axes,
                                                 const std::string& value) const {
    if (axes) {
      for (std::int64_t& axis : *axes) axis = resolve(axis, value);
    }
    return axes;
  }

  [[nodiscard]] std::optional<Integers> reduced_axes(const Node& node) const {
    const bool single = node.op_type.starts_with("Arg");
    return resolved(single ? Integers{node.attribute("axis", 0)} : graph_->list(node, "axes", 1),
                    node.inputs[0]);
  }

  // What `node` does across `axis` of its input `i`, or nothing if it keeps positions apart.
  [[nodiscard]] std::string_view mixing(const Node& node, std::size_t i, Position axis) const {
    const std::string& op = node.op_type;
    if (i == 0 && op.starts_with("DynamicQuantize")) return "takes one quantization scale across";
    if (i == 0 && reduces(node)) {
      const auto axes = reduced_axes(node);
      if (!axes) return "takes its axes at run time, so it may reduce over";
      // In a body, a value whose axis is lost is most likely one sample's part.
      const bool everything =
          axes->empty() && node.attribute("noop_with_empty_axes", 0) == 0 && (axis || !node.parent);
      return everything || (axis && std::ranges::contains(*axes, *axis)) ? "reduces over" : "";
    }
    if (!axis) return "";
    if (contracts(node, i, *axis)) return "sums products over";
    return i == 0 && works_along(node, *axis) ? "works across" : "";
  }

  [[nodiscard]] bool contracts(const Node& node, std::size_t i, std::int64_t axis) const {
    if (node.op_type == "Gemm" && i < 2) {
      const bool transposed = node.attribute(i == 0 ? "transA" : "transB", 0) != 0;
      return axis == ((i == 0) != transposed ? 1 : 0);
    }
    const Position known = rank(node.inputs[i]);
    return node.op_type == "MatMul" && known &&
           axis == std::max<std::int64_t>(*known - (i == 0 ? 1 : 2), 0);
  }

  [[nodiscard]] bool works_along(const Node& node, std::int64_t axis) const {
    const std::string& op = node.op_type;
    const auto own = [&](std::int64_t usual) {
      return resolve(node.attribute("axis", usual), node.inputs[0]);
    };
    if (among(op, "Softmax LogSoftmax Hardmax")) {
      return node.opset < 13 ? axis >= own(1) : axis == own(-1);
    }
    if (among(op, "TopK LpNormalization")) return axis == own(-1);
    if (among(op, "LayerNormalization RMSNormalization")) return axis >= own(-1);
    if (among(op, "GlobalAveragePool GlobalMaxPool InstanceNormalization")) return axis >= 2;
    if (among(op, "LSTM GRU RNN")) return axis == node.attribute("layout", 0);
    if (op == "BatchNormalization") return node.attribute("training_mode", 0) != 0 && axis != 1;
    if (among(op, "CumSum MeanVarianceNormalization")) {
      const auto axes = resolved(graph_->list(node, "axes", 1), node.inputs[0]);
      return !axes || (axes->empty() ? axis != 1 : std::ranges::contains(*axes, axis));
    }
    return op == "Unique";
  }

  // Where `axis` of input `i` lies in the node's outputs.
  [[nodiscard]] Position follow(const Node& node, std::size_t i, std::int64_t axis) const {
    if (node.outputs.empty()) return std::nullopt;
    const std::string& op = node.op_type;
    const Position before = rank(node.inputs[i]);
    const Position after = rank(node.outputs[0]);
    if (among(op, kAxisKeeping) || op == "MatMul") {
      return before && after && *after > *before ? axis + *after - *before : axis;
    }
    if (op == "Gather") {
      const std::int64_t along = resolve(node.attribute("axis", 0), node.inputs[0]);
      if (i == 1) return along + axis;
      return axis < along ? Position(axis) : std::nullopt;
    }
    if (op == "Gemm") return i == 1 ? 1 : 0;
    if (i != 0) return std::nullopt;
    if (op == "Transpose") {
      const Integers order = graph_->list(node, "perm", 1).value_or(Integers());
      if (order.empty()) return before.transform([&](auto count) { return count - 1 - axis; });
      return std::ranges::find(order, axis) - order.begin();
    }
    if (among(op, "Reshape Flatten")) return axis == 0 ? outermost(node.outputs[0]) : std::nullopt;
    if (op == "Unsqueeze") return after_inserting(node, axis);
    if (op == "Squeeze") {
      return after_removing(resolved(graph_->list(node, "axes", 1), node.inputs[0]), axis);
    }
    if (!reduces(node)) return std::nullopt;
    return node.attribute("keepdims", 1) != 0 ? axis : after_removing(reduced_axes(node), axis);
  }

  // Row-major order keeps the first axis in the first one that can hold more than one position.
  [[nodiscard]] Position outermost(const std::string& value) const {
    const auto& axes = graph_->facts(value).axes;
    if (!axes) return 0;
    return std::ranges::find_if(*axes, [](const Axis& axis) { return axis.size != 1; }) -
           axes->begin();
  }

  [[nodiscard]] Position after_inserting(const Node& node, std::int64_t axis) const {
    auto inserted = resolved(graph_->list(node, "axes", 1), node.outputs[0]);
    if (!inserted) return std::nullopt;
    std::ranges::sort(*inserted);
    for (const std::int64_t at : *inserted) axis += at <= axis ? 1 : 0;
    return axis;
  }

  static Position after_removing(const std::optional<Integers>& removed, std::int64_t axis) {
    if (!removed || removed->empty()) return std::nullopt;
    return axis - std::ranges::count_if(*removed, [&](std::int64_t at) { return at < axis; });
  }

  const Graph* graph_;
  ValueSet carriers_;  // The values that hold something of the samples.
  ValueSet names_;     // What the inputs call the axis.
  std::unordered_map<std::string, std::int64_t> positions_;
};

}  // namespace

std::vector<Mixer> find_mixers(const Graph& graph, const Seeds& seeds) {
  return Tracker(graph, seeds).search();
}

}  // namespace weir

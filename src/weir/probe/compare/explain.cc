// Why a layer lost accuracy, and which nodes to keep in full precision.

#include <algorithm>
#include <cmath>
#include <ranges>

#include "weir/base/text.h"
#include "weir/probe/compare/losses.h"

namespace weir::compare {
namespace {

constexpr std::size_t kExplained = 20;

// ONNX Runtime's quantizer knows a node by the name that it adds "_quant" to. That need not be A's,
// since it first makes a Gemm into a MatMul, and folds a Relu into the node before.
std::string name_to_exclude(const Match& match) {
  constexpr std::string_view kSuffix = "_quant";
  const std::string& name = match.b->name;
  return name.ends_with(kSuffix) ? name.substr(0, name.size() - kSuffix.size()) : match.a->name;
}

// Its result is stored as codes, which stays so while any node that reads it is quantized.
bool quantizes_result(const Match& match) {
  return std::ranges::any_of(match.quantized, [](const Node* node) {
    return node->type == "QuantizeLinear" || works_on_codes(*node);
  });
}

class Explainer {
 public:
  explicit Explainer(const Layers& layers) : layers_(layers) {
    for (const Compared& pair : layers.pairs) {
      by_row_[pair.row] = &pair;
      by_node_[pair.match->a].push_back(&pair);
    }
  }

  void explain(Loss& loss) const {
    const Compared& output = *by_row_.at(loss.row);
    const Match& match = *output.match;
    const LayerKind layer{.quantized = !match.quantized.empty() || differ_in_arithmetic(match),
                          .half = is_half(output),
                          .convolution = match.a->type.contains("Conv")};
    std::vector<Evidence> tensors;
    add_evidence(output, loss, tensors);
    for (const Compared* pair : by_node_.at(match.a)) {
      if (!tensors.empty() && !pair->a->output) add_evidence(*pair, loss, tensors);
    }
    loss.cause = find_cause(tensors, layer);
    const bool other_weights = loss.cause && loss.cause->kind == Cause::Kind::weight;
    if (is_lowered(output) && !other_weights && layers_.a.flow.named()) {
      loss.leave_out = nodes_to_leave_out(output, loss.cause);
    }
  }

 private:
  [[nodiscard]] bool is_half(const Compared& pair) const {
    return layers_.b.flow.narrowest(*pair.b) == DType::fp16 &&
           layers_.a.flow.narrowest(*pair.a) != DType::fp16;
  }

  [[nodiscard]] bool is_lowered(const Compared& pair) const {
    const Match& match = *pair.match;
    if (!match.quantized.empty()) return !std::ranges::contains(match.quantized, match.a);
    return std::ranges::any_of(match.b->slots, [&](const Slot& slot) {
      return slot.output && slot.dtype == DType::fp16 && pair.a->dtype == DType::fp32;
    });
  }

  void add_evidence(const Compared& pair, const Loss& loss, std::vector<Evidence>& tensors) const {
    const Row& row = layers_.rows[pair.row];
    const auto a = layers_.a.numbers.values(*pair.a).value_or(std::nullopt);
    const auto b = layers_.b.numbers.values(*pair.b).value_or(std::nullopt);
    if (!a || !b || !row.difference.metrics || !is_floating(a->dtype())) return;
    const bool weight = layers_.a.flow.root(*pair.a).constant;
    const double own = row.difference.metrics->error - (weight ? 0 : loss.going_in);
    std::string label = pair.a->output ? "its output" : "its input";
    if (weight) label = "its weight " + quote(row.tensor_name);
    tensors.emplace_back(pair.row, std::move(label), weight, row.differs(),
                         pair.a->output || own >= std::min(loss.added, 1.0) / 4, *a, *b);
  }

  // The node, and those on either side that hold the same trouble, which would only move there.
  [[nodiscard]] std::vector<std::string> nodes_to_leave_out(
      const Compared& output, const std::optional<Cause>& cause) const {
    constexpr std::size_t kMostNodes = 48;
    const Flow& flow = layers_.a.flow;
    const auto has_trouble = [&](const Node& node, const Slot& slot) {
      // An outlier is followed one way, and no further than a norm, which scales it anew.
      if (cause && cause->kind == Cause::Kind::outlier) {
        const bool norm = node.type == "Sub" || node.type.contains("Normalization");
        if (norm || slot.output != layers_.rows[cause->row].output()) return false;
      }
      const double peak = std::max(-slot.figures.min.value_or(0), slot.figures.max.value_or(0));
      return cause && is_real(slot) && peak > cause->trouble_from && peak <= cause->trouble_to;
    };
    Operators nodes = {output.match->a};
    const auto add = [&](const Node* node) {
      if (nodes.size() < kMostNodes && !std::ranges::contains(nodes, node)) nodes.push_back(node);
    };
    add(&flow.node_of(*output.a));
    const std::size_t layer = nodes.size();
    const bool stored_as_codes = quantizes_result(*output.match);
    for (std::size_t i = 0; i < nodes.size(); ++i) {
      for (const Slot& slot : nodes[i]->slots) {
        const Slot& value = flow.value(slot);
        // A Relu that was folded away stands for the node before it, too.
        const bool own =
            i < layer && stored_as_codes && (slot.output || is_conversion(*output.match->b));
        if (value.constant || (!own && !has_trouble(*nodes[i], slot))) continue;
        if (value.output) add(&flow.node_of(value));
        std::ranges::for_each(flow.readers(value), add);
      }
    }
    std::ranges::sort(nodes);
    std::vector<std::string> names;
    for (const Node* node : nodes) {
      const auto pairs = by_node_.find(node);
      if (pairs == by_node_.end() || !is_lowered(*pairs->second.back())) continue;
      names.push_back(name_to_exclude(*pairs->second.back()->match));
    }
    return names;
  }

  const Layers& layers_;
  std::unordered_map<std::size_t, const Compared*> by_row_;
  std::unordered_map<const Node*, std::vector<const Compared*>> by_node_;
};

}  // namespace

void explain(std::span<Loss> losses, const Layers& layers) {
  const Explainer explainer(layers);
  for (Loss& loss : losses | std::views::take(kExplained)) explainer.explain(loss);
}

}  // namespace weir::compare

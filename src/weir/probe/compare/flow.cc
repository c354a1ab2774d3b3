#include "weir/probe/compare/flow.h"

#include <algorithm>
#include <array>
#include <ranges>
#include <string_view>
#include <utility>

#include "weir/tensor/compare.h"

namespace weir::compare {
namespace {

bool names_its_values(const Execution& execution) {
  return !execution.pytorch && std::ranges::any_of(execution.nodes, [](const Node& node) {
    return !node.slots.empty() && node.slots.back().output && !node.slots.back().name.empty();
  });
}

}  // namespace

std::optional<DType> narrower(std::optional<DType> a, std::optional<DType> b) {
  return std::ranges::max(
      a, b, {}, [](auto dtype) { return dtype ? default_tolerance(*dtype).relative : -1; });
}

bool is_real(const Slot& slot) { return slot.dtype && is_floating(*slot.dtype); }

bool is_conversion(const Node& node) {
  if (node.slots.size() < 2 || node.slots.front().output) return false;
  const Slot& from = node.slots.front();
  const Slot& to = node.slots.back();
  if (node.type == "Cast") return from.dtype == to.dtype || (is_real(from) && is_real(to));
  return node.type.ends_with("QuantizeLinear") || node.type == "DequantizeLinear";
}

bool works_on_codes(const Node& node) {
  return node.type == "QGemm" || node.type.starts_with("QLinear");
}

bool is_quantized(const Node& node) {
  const std::string& type = node.type;
  return type.contains("uantize") || type.contains("Integer") || works_on_codes(node) ||
         type == "QAttention" || type.starts_with("QEmbed") || type == "MatMulNBits" ||
         type == "MatMulBnb4";
}

Flow::Flow(const Execution& execution)
    : execution_(&execution), named_(names_its_values(execution)) {
  // For the graph and for its kernels. In a loop, a name stands for the latest tensor to have it.
  std::array<std::unordered_map<std::string_view, const Slot*>, 2> latest;
  for (const Node& node : execution.nodes) {
    auto& values = latest.at(node.kernel ? 1 : 0);
    bool passes_on = is_conversion(node) || (node.type == "Identity" && node.slots.size() == 2);
    std::optional<DType> going_in;
    for (const Slot& slot : node.slots) {
      Links& links = links_[&slot] = {&node, &slot, &slot};
      if (is_real(slot)) links.narrowest = slot.dtype;
      if (!named_ || slot.name.empty()) continue;
      if (slot.output) {
        values[slot.name] = &slot;
        if (std::exchange(passes_on, false)) links.root = &root(node.slots.front());
        links.narrowest = narrower(links.narrowest, going_in);
        continue;
      }
      Links& source = links_.at(values.try_emplace(slot.name, &slot).first->second);
      links.value = source.value;
      links.root = source.root;
      links.narrowest = source.narrowest;
      source.readers.push_back(&node);
      going_in = narrower(going_in, links.narrowest);
    }
  }
  find_blocked();
}

// They lie between a ReorderInput, or a convolution of a few channels, and a ReorderOutput.
void Flow::find_blocked() {
  constexpr std::int64_t kLeastBlock = 4;
  for (const Node& node : execution_->nodes | std::views::reverse) {
    const bool reads_blocks = !node.slots.empty() && node.type != "ReorderInput" &&
                              (node.type == "ReorderOutput" || blocked(node.slots.back()));
    for (const Slot& slot : node.slots) {
      if (!reads_blocks || slot.output || slot.shape.size() != 4) continue;
      if (value(slot).output && slot.shape[1] % kLeastBlock == 0) blocked_.insert(&value(slot));
    }
  }
}

}  // namespace weir::compare

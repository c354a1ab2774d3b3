#include "weir/probe/compare/dequantize.h"

#include <algorithm>
#include <cmath>
#include <ranges>
#include <utility>

#include "weir/base/json.h"

namespace weir::compare {
namespace {

bool may_be_codes(const Slot& slot) {
  return slot.dtype && !is_floating(*slot.dtype) && element_bits(*slot.dtype) <= 16 &&
         slot.dtype != DType::boolean;
}

std::int64_t integer_parameter(const Node& node, const char* key, std::int64_t otherwise) {
  const Json parameters = parse_json(parameters_of(node), 8).value_or(Json());
  const auto found = parameters.find(key);
  return found != parameters.end() && found->is_number_integer() ? found->get<std::int64_t>()
                                                                 : otherwise;
}

// Negative from the end.
std::int64_t scaled_axis(const Node& user) {
  if (is_conversion(user)) return integer_parameter(user, "axis", 1);
  if (user.type.contains("Conv")) return 0;
  return user.type == "QGemm" && integer_parameter(user, "transB", 0) != 0 ? 0 : -1;
}

std::vector<double> all_values(const Tensor& array) {
  std::vector<double> values(array.size());
  decode(array, 0, values);
  return values;
}

}  // namespace

Tensor Grid::round(const Tensor& reals) const {
  TensorBuilder rounded(DType::fp64, reals.shape());
  const std::span<double> out = rounded.elements<double>();
  for_each_value(reals, [&](std::int64_t index, double value) {
    out[static_cast<std::size_t>(index)] =
        std::clamp(std::nearbyint(value / step) * step, low, high);
  });
  return std::move(rounded).finish();
}

Dequantizer::Dequantizer(const Flow& flow) : flow_(&flow) {
  const std::vector<Node>& nodes = flow.execution().nodes;
  if (!flow.named() || std::ranges::none_of(nodes, is_quantized)) return;
  for (const Node& node : nodes) add_given(node);
  add_named();
  for (const Node& node : nodes) pass_through(node);
  for (const Node& node : nodes | std::views::reverse) pass_through(node);
}

// The scale is slot `scale` of `user`, and the zero point comes next.
void Dequantizer::add(const Slot& codes, const Node& user, std::size_t scale) {
  const std::vector<Slot>& slots = user.slots;
  if (!may_be_codes(codes) || scale >= slots.size() || !is_real(slots[scale])) return;
  const Slot* zero_point = scale + 1 < slots.size() ? &slots[scale + 1] : nullptr;
  if (zero_point != nullptr && zero_point->output != slots[scale].output) zero_point = nullptr;
  scales_.try_emplace(&flow_->value(codes), &slots[scale], zero_point, &user);
}

void Dequantizer::add_given(const Node& node) {
  if (node.slots.size() < 3) return;
  if (node.type == "QuantizeLinear") add(node.slots.back(), node, 1);
  if (node.type == "DynamicQuantizeLinear") add(node.slots[1], node, 2);
  if (node.type != "DequantizeLinear" && !works_on_codes(node)) return;
  // Each takes its operands as a tensor, its scale and its zero point.
  for (std::size_t i = 0; i + 1 < node.slots.size() && !node.slots[i + 1].output; ++i) {
    if (may_be_codes(node.slots[i]) && is_real(node.slots[i + 1])) {
      add(node.slots[i], node, i + 1);
      i += 2;
    }
  }
}

// MatMulInteger takes no scales, so only their names tie them to its weights.
void Dequantizer::add_named() {
  std::unordered_map<std::string_view, const Slot*> by_name;
  for (const Node& node : flow_->execution().nodes) {
    for (const Slot& slot : node.slots) by_name.try_emplace(slot.name, &slot);
  }
  for (const auto [name, codes] : by_name) {
    if (!may_be_codes(*codes) || !name.ends_with(kQuantizedSuffix)) continue;
    const std::string stem(name.substr(0, name.size() - kQuantizedSuffix.size()));
    const auto scale = by_name.find(stem + "_scale");
    const auto zero_point = by_name.find(stem + "_zero_point");
    if (scale == by_name.end() || zero_point == by_name.end()) continue;
    scales_.try_emplace(&flow_->value(*codes), scale->second, zero_point->second,
                        &flow_->node_of(*codes));
  }
}

// An operator that only moves or picks codes, such as Reshape or MaxPool, keeps their scale.
void Dequantizer::pass_through(const Node& node) {
  const auto output = std::ranges::find_if(node.slots, &Slot::output);
  if (is_quantized(node) || output == node.slots.end() || !may_be_codes(*output) ||
      output->dtype != node.slots.front().dtype) {
    return;
  }
  const Slot* const input = &flow_->value(node.slots.front());
  for (const auto& [from, to] : {std::pair(input, &*output), std::pair(&*output, input)}) {
    const auto known = scales_.find(from);
    if (known == scales_.end() || element_count(known->second.scale->shape) != 1) continue;
    scales_.try_emplace(to, Scale(known->second));
  }
}

std::optional<Grid> Dequantizer::grid_of(const Slot& slot) const {
  const Slot* codes = &flow_->value(slot);
  if (const Node& maker = flow_->node_of(*codes);
      codes->output && maker.type == "DequantizeLinear") {
    codes = &flow_->value(maker.slots.front());
  }
  const auto found = scales_.find(codes);
  if (found == scales_.end() || element_count(found->second.scale->shape) != 1) return std::nullopt;
  const Slot* const zero_point = found->second.zero_point;
  const double step = found->second.scale->figures.max.value_or(0);
  const double zero = zero_point != nullptr ? zero_point->figures.max.value_or(0) : 0;
  const DType dtype = codes->dtype.value_or(DType::fp32);
  if (step <= 0 || !is_integer(dtype)) return std::nullopt;
  const double count = std::ldexp(1, static_cast<int>(element_bits(dtype)));
  const double least = dtype == DType::int8 || dtype == DType::int16 ? -count / 2 : 0;
  return Grid{step, (least - zero) * step, (least + count - 1 - zero) * step};
}

Values Dequantizer::values(const Slot& slot) const {
  WEIR_LET(std::optional<Tensor> codes, slot.values());
  const auto found = scales_.find(&flow_->value(slot));
  if (!codes || found == scales_.end()) return codes;
  const auto& [scale, zero_point, user] = found->second;
  WEIR_LET(const std::optional<Tensor> steps, scale->values());
  WEIR_LET(const std::optional<Tensor> zeros, zero_point != nullptr ? zero_point->values() : steps);
  if (!steps || !zeros || steps->rank() > 1 || steps->size() == 0) return std::nullopt;
  if (zeros->size() != steps->size() || !is_floating(steps->dtype())) return std::nullopt;
  if (zeros->dtype() == DType::bytes || codes->dtype() == DType::bytes) return std::nullopt;

  const ShapeView shape = codes->shape();
  std::int64_t inner = 1;
  if (steps->size() > 1) {
    const std::int64_t given = scaled_axis(*user);
    const auto axis = static_cast<std::size_t>(given < 0 ? given + std::ssize(shape) : given);
    if (axis >= shape.size() || std::cmp_not_equal(shape[axis], steps->size())) return std::nullopt;
    inner = element_count(shape.subspan(axis + 1));
  }
  const std::vector<double> step = all_values(*steps);
  const auto zero = zero_point != nullptr ? all_values(*zeros) : std::vector<double>(step.size());
  TensorBuilder real(DType::fp32, codes->shape());
  const std::span<float> out = real.elements<float>();
  for_each_value(*codes, [&](std::int64_t index, double code) {
    const auto channel = static_cast<std::size_t>(index / inner) % step.size();
    out[static_cast<std::size_t>(index)] =
        static_cast<float>((code - zero[channel]) * step[channel]);
  });
  return std::move(real).finish();
}

}  // namespace weir::compare

// Which of a graph's tensors an image goes in by, and comes out of.

#include <algorithm>
#include <ranges>
#include <utility>

#include "weir/base/text.h"
#include "weir/tasks/image/image_processor.h"

namespace weir {
namespace {

bool axis_takes(const Axis& axis, std::size_t size) {
  return axis.variable() || std::cmp_equal(axis.size, size);
}

const TensorSpec* image_output(const Contract& contract, std::span<const std::string_view> names) {
  for (const std::string_view name : names) {
    for (const OutputLayout& output : contract.outputs) {
      // A convolutional model's hidden state is a map of features, and no tokens.
      const bool map = name == "last_hidden_state" && output.spec.axes.size() != 3;
      if (output.spec.name == name && is_floating(output.spec.dtype) && !map) return &output.spec;
    }
  }
  return nullptr;
}

bool is_one_vector(const TensorSpec& spec) {
  const auto wide = [](const Axis& axis) { return axis.size != 1; };
  return is_floating(spec.dtype) &&
         (!spec.ranked || (spec.axes.size() > 1 &&
                           std::ranges::count_if(std::span(spec.axes).subspan(1), wide) <= 1));
}

bool ends_in_activation(const Graph& graph, std::string value) {
  constexpr std::array<std::string_view, 5> kReshapes = {"Cast", "Flatten", "Identity", "Reshape",
                                                         "Squeeze"};
  for (const Node& node : graph.nodes | std::views::reverse) {
    if (!std::ranges::contains(node.outputs, value)) continue;
    if (!std::ranges::contains(kReshapes, node.op_type) || node.inputs.empty()) {
      return node.op_type == "Softmax" || node.op_type == "Sigmoid";
    }
    value = node.inputs.front();
  }
  return false;
}

}  // namespace

Status ImageProcessor::wire_input(const ImageConfig& config, const Contract& contract) {
  if (contract.inputs.size() != 1) {
    return invalid("it has {} inputs, and an image is one", contract.inputs.size());
  }
  input_ = contract.inputs.front().spec;
  if (!input_.ranked) input_.axes.resize(4);
  const std::vector<Axis>& axes = input_.axes;
  interleaved_ = axes.size() == 4 && axes[3].size == 3 && axes[1].size != 3;
  const bool bytes = input_.dtype == DType::uint8;
  if (axes.size() != 4 || !axis_takes(axes[interleaved_ ? 3 : 1], 3) ||
      !(bytes || is_floating(input_.dtype))) {
    return invalid(
        "its input {} must be floats or UINT8 of [batch, 3, height, width] or [batch, "
        "height, width, 3], not {} {}",
        quote(input_.name), to_string(input_.dtype), to_string(input_.shape()));
  }
  if (bytes && !config.scale_set) steps_.scale = 1;
  if (bytes && config.from_files) {
    steps_.mean.fill(0);
    steps_.deviation.fill(1);
  }
  const Axis& height = axes[interleaved_ ? 1 : 2];
  const Axis& width = axes[interleaved_ ? 2 : 3];
  if (!steps_.size() && !config.from_files && height.size > 0 && width.size > 0) {
    (steps_.shortest_edge ? steps_.crop : steps_.resize) = {static_cast<std::size_t>(height.size),
                                                            static_cast<std::size_t>(width.size)};
  }
  const std::optional<Size> size = steps_.size();
  if (!size) {
    return invalid(
        "its images must all get one size; set `resize` or `crop` under `image` in weir.yaml");
  }
  size_ = *size;
  if (axis_takes(height, size_.height) && axis_takes(width, size_.width)) return {};
  return invalid("its preprocessing makes images of {}x{}, but its input {} is {}", size_.height,
                 size_.width, quote(input_.name), to_string(input_.shape()));
}

Status ImageProcessor::wire_output(const ImageConfig& config, const Contract& contract) {
  constexpr std::array<std::string_view, 5> kUsual = {
      "logits", "image_embeds", "sentence_embedding", "last_hidden_state", "pooler_output"};
  const std::array<std::string_view, 1> pooler = {"pooler_output"};
  const bool wants_pooler = head_.pooled_output == pooler.front();
  const TensorSpec* output =
      wants_pooler ? image_output(contract, pooler) : image_output(contract, kUsual);
  if (output == nullptr && contract.outputs.size() == 1 && !wants_pooler) {
    output = &contract.outputs.front().spec;
  }
  const bool tokens =
      output != nullptr && output->name == "last_hidden_state" && output->axes.size() == 3;
  if (output == nullptr || !(tokens || is_one_vector(*output))) {
    return invalid("it has no output with one vector of scores, or one embedding, for each image");
  }
  output_ = output->name;
  const auto width =
      output->ranked ? std::abs(element_count(ShapeView(output->shape()).subspan(1))) : 0;
  if (output_ == "logits" || head_.classifies || width == config.classes ||
      (!tokens && std::cmp_equal(width, head_.labels.names.size()) && width > 2 &&
       !std::ranges::contains(kUsual, output_))) {
    scores_ = !tokens;
  } else if (std::ranges::contains(kUsual, output_) || config.classes ||
             mentions(output_, {"embed", "feature"})) {
    scores_ = false;
  }
  if (scores_.value_or(true) || output_ == "sentence_embedding") return {};
  WEIR_TRY(head_.runnable);
  if (head_.splade) return invalid("SPLADE is only for text");
  yield_ = tokens ? Yield::token_vectors : Yield::one_vector;
  if (head_.pooling.empty()) head_.pooling = {Pooling::cls};
  return {};
}

Result<std::shared_ptr<const ImageProcessor>> ImageProcessor::load(const ImageConfig& config,
                                                                   HeadConfig head,
                                                                   const Model& model) {
  std::shared_ptr<ImageProcessor> made(new ImageProcessor(config.preprocessing, std::move(head)));
  const Contract& contract = model.facts().contract;
  WEIR_TRY(made->wire_input(config, contract));
  WEIR_TRY(made->wire_output(config, contract));
  if (made->scores_.value_or(true)) {
    const Result<Graph> graph = model.graph();
    made->activated_ = graph && ends_in_activation(*graph, made->output_);
  }
  return made;
}

}  // namespace weir

#include <algorithm>
#include <format>

#include "pre_norm.h"

namespace weir::encoder {

Architecture dinov2(const Source& source) {
  const Config& config = source.config;
  LayerSizes sizes = LayerSizes::read(source, 1);
  const double ratio = config.number("mlp_ratio", 4);
  const double inner = static_cast<double>(sizes.width) * ratio;
  if (inner < 2 || inner > Config::kMaxWidth) config.refuse("mlp_ratio", "it is out of range");
  sizes.inner_width = static_cast<std::size_t>(inner);
  sizes.epsilon = config.number("layer_norm_eps", 1e-6);
  const bool gated = config.flag("use_swiglu_ffn", false);
  if (gated) sizes.inner_width = ((sizes.inner_width * 2 / 3) + 7) / 8 * 8;
  if (gated) sizes.activation = "silu";

  // It is published for a smaller image than its positions were learned on.
  const PatchesSpec patches =
      vit_patches(source, sizes.width, 14, source.wanted.size_if_any("height"),
                  source.wanted.size_if_any("width"));
  Architecture model{.width = sizes.width,
                     .max_length = 1 + patches.count(),
                     .embeddings = patches,
                     .sublayers = pre_norm_layers(source.base, sizes,
                                                  {.query = "attention.attention.query",
                                                   .key = "attention.attention.key",
                                                   .value = "attention.attention.value",
                                                   .attention = "attention.attention.context",
                                                   .attention_norm = "norm1",
                                                   .up = gated ? "mlp.weights_in" : "mlp.fc1",
                                                   .activation = "mlp.activation",
                                                   .down = gated ? "mlp.weights_out" : "mlp.fc2",
                                                   .residual = "mlp_residual",
                                                   .norm = "norm2"},
                                                  config.flag("qkv_bias", true)),
                     .final_norm = {source.base + "layernorm", sizes.epsilon}};
  for (std::size_t i = 0; SublayerSpec& sublayer : model.sublayers) {
    sublayer.out_norm = {
        std::format("{}encoder.layer.{}.layer_scale{}", source.base, i / 2, 1 + (i % 2)), 0, false,
        NormSpec::Kind::scale};
    ++i;
    auto* activation = std::get_if<ActivationSpec>(&sublayer.mix);
    if (activation == nullptr || !gated) continue;
    activation->gate = ActivationSpec::Gate::first;
    sublayer.in.outputs *= 2;
  }
  if (source.task == Task::classify) {
    model.head = {.pool = Pool::first_and_mean, .classifier = source.classifier(2 * sizes.width)};
  }
  return model;
}

}  // namespace weir::encoder

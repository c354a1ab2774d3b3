#include "pre_norm.h"

#include <format>

namespace weir::encoder {

std::vector<SublayerSpec> pre_norm_layers(const std::string& base, const LayerSizes& sizes,
                                          const LayerNames& names, bool attention_bias) {
  const std::size_t width = sizes.width;
  std::vector<SublayerSpec> sublayers;
  for (std::size_t i = 0; i < sizes.layers; ++i) {
    const std::string at = std::format("{}{}.{}.", base, names.layers, i);
    sublayers.push_back(
        {.norm = {at + names.attention_norm, sizes.epsilon},
         .norm_replaces = false,
         .in = {{at + names.query, at + names.key, at + names.value}, width, width, attention_bias},
         .mix = AttentionSpec{at + names.attention, sizes.heads, width / sizes.heads},
         .out = {{at + names.attention_out}, width, width},
         .residual = at + names.attention_residual});
    sublayers.push_back({.norm = {at + names.norm, sizes.epsilon},
                         .norm_replaces = false,
                         .in = {{at + names.up}, width, sizes.inner_width},
                         .mix = ActivationSpec{at + names.activation, sizes.activation},
                         .out = {{at + names.down}, sizes.inner_width, width},
                         .residual = at + names.residual});
  }
  return sublayers;
}

PatchesSpec vit_patches(const Source& source, std::size_t states, std::size_t usual_patch,
                        std::optional<std::size_t> height, std::optional<std::size_t> width) {
  constexpr std::size_t kMostPatches = 1 << 14;
  const Config& config = source.config;
  config.expect("num_channels", kColours);
  const std::size_t side = config.size("image_size", 224, 4096);
  const std::size_t patch = config.size("patch_size", usual_patch, 128);
  const std::string at = source.base + "embeddings";
  const std::string convolution = at + ".patch_embeddings.projection";
  const std::size_t learned = (side / patch) * (side / patch);
  PatchesSpec patches{.module = at,
                      .height = height.value_or(side),
                      .width = width.value_or(side),
                      .patch = patch,
                      .projection = {.modules = {convolution},
                                     .inputs = kColours * patch * patch,
                                     .outputs = states,
                                     .stored = {{{convolution + ".weight",
                                                  shape_of(states, kColours, patch, patch)},
                                                 convolution + ".bias"}}},
                      .class_token = {at + ".cls_token", shape_of(1, 1, states)},
                      .positions = {at + ".position_embeddings", shape_of(1, 1 + learned, states)}};
  if (learned == 0 || patches.count() == 0 || patches.count() > kMostPatches) {
    config.refuse("patch_size", std::format("an image must have 1 to {} patches", kMostPatches));
  }
  return patches;
}

}  // namespace weir::encoder

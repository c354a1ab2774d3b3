#include "pre_norm.h"

namespace weir::encoder {
namespace {

// The layers under `base`, and the projection into the space that both towers share.
Architecture clip_tower(const Source& source, const std::string& base, std::size_t usual_width,
                        std::size_t projected, const char* projection, const char* output) {
  const Config& config = source.config;
  const std::size_t width = config.size("hidden_size", usual_width);
  const LayerSizes sizes{.width = width,
                         .inner_width = config.size("intermediate_size", 4 * usual_width),
                         .layers = source.layers("num_hidden_layers", 12),
                         .heads = source.heads("num_attention_heads", width, usual_width / 64),
                         .activation = source.activation("hidden_act", "quick_gelu"),
                         .epsilon = config.number("layer_norm_eps", 1e-5)};
  return {.width = width,
          .sublayers = pre_norm_layers(base, sizes,
                                       {.layers = "encoder.layers",
                                        .query = "self_attn.q_proj",
                                        .key = "self_attn.k_proj",
                                        .value = "self_attn.v_proj",
                                        .attention = "self_attn.context",
                                        .attention_out = "self_attn.out_proj",
                                        .attention_residual = "attention_residual",
                                        .attention_norm = "layer_norm1",
                                        .up = "mlp.fc1",
                                        .activation = "mlp.activation_fn",
                                        .down = "mlp.fc2",
                                        .residual = "mlp_residual",
                                        .norm = "layer_norm2"}),
          .final_norm = {"", sizes.epsilon},
          .head = {{.pool = Pool::picked,
                    .classifier = {{projection}, width, projected, false},
                    .output = output}}};
}

Architecture text_tower(const Source& source, std::size_t projected) {
  Architecture model =
      clip_tower(source, "text_model.", 512, projected, "text_projection", "text_embeds");
  const std::string at = "text_model.embeddings.";
  model.max_length = source.positions(77);
  model.embeddings = WordsSpec{.sum = at + "sum",
                               .words = {at + "token_embedding", source.vocabulary(49'408)},
                               .positions = {{at + "position_embedding", model.max_length}}};
  model.final_norm.module = "text_model.final_layer_norm";
  for (SublayerSpec& sublayer : model.sublayers) {
    if (auto* attention = std::get_if<AttentionSpec>(&sublayer.mix)) attention->causal = true;
  }
  // The first configs gave 2 for the end, whose id is really the highest.
  const auto end = static_cast<std::int64_t>(source.config.index("eos_token_id", 49'407, 1 << 24));
  model.pick = {end == 2 ? Pick::Rule::highest_id : Pick::Rule::first_with_id, end};
  return model;
}

Architecture vision_tower(const Source& source, std::size_t projected) {
  Architecture model =
      clip_tower(source, "vision_model.", 768, projected, "visual_projection", "image_embeds");
  const std::string at = "vision_model.embeddings";
  const std::size_t width = model.width;
  PatchesSpec patches = vit_patches(source, width, 32);
  patches.module = at;
  patches.projection.modules = {at + ".patch_embedding"};
  patches.projection.bias = false;
  patches.projection.stored = {
      {at + ".patch_embedding.weight", shape_of(width, kColours, patches.patch, patches.patch)}};
  patches.class_token = {at + ".class_embedding", shape_of(width)};
  patches.positions = {at + ".position_embedding.weight", shape_of(1 + patches.count(), width)};
  patches.norm = {"vision_model.pre_layrnorm", model.final_norm.epsilon};
  model.max_length = 1 + patches.count();
  model.embeddings = std::move(patches);
  model.final_norm.module = "vision_model.post_layernorm";
  return model;
}

std::size_t projected_width(const Source& source) {
  return source.config.size("projection_dim", 512);
}

}  // namespace

Architecture clip_text(const Source& source) { return text_tower(source, projected_width(source)); }

Architecture clip_vision(const Source& source) {
  return vision_tower(source, projected_width(source));
}

// One tower of the two.
Architecture clip(const Source& source) {
  const bool images = source.wanted.flag("images", false);
  // Where an old config has the second key, transformers reads only that.
  const std::string key = images ? "vision_config" : "text_config";
  const std::string old_key = key + "_dict";
  const Config config =
      source.config.object((source.config.has(old_key.c_str()) ? old_key : key).c_str());
  const Source tower{config, source.wanted, "", source.task, 0, "", source.checkpoint};
  return (images ? vision_tower : text_tower)(tower, projected_width(source));
}

}  // namespace weir::encoder

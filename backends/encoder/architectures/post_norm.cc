#include "post_norm.h"

#include <format>

namespace weir::encoder {

LayerSizes LayerSizes::read(const Source& source, std::size_t usual_vocabulary) {
  const Config& config = source.config;
  const std::size_t width = config.size("hidden_size", 768);
  return {.vocabulary = source.vocabulary(usual_vocabulary),
          .width = width,
          .inner_width = config.size("intermediate_size", 3072),
          .layers = source.layers("num_hidden_layers", 12),
          .heads = source.heads("num_attention_heads", width),
          .activation = source.activation("hidden_act"),
          .epsilon = config.number("layer_norm_eps", 1e-12)};
}

Architecture post_norm_encoder(const Source& source, const LayerSizes& sizes,
                               const LayerNames& names) {
  source.config.expect("position_embedding_type", "absolute");
  const std::size_t width = sizes.width;
  const std::string embeddings = source.base + "embeddings.";
  Architecture model{
      .width = width,
      .max_length = source.positions(512),
      .embeddings = {.sum = embeddings + "sum",
                     .words = {embeddings + "word_embeddings", sizes.vocabulary},
                     .positions = {{embeddings + "position_embeddings", source.positions(512)}}}};
  NormSpec norm{embeddings + "LayerNorm", sizes.epsilon};
  for (std::size_t i = 0; i < sizes.layers; ++i) {
    const std::string at = std::format("{}{}.{}.", source.base, names.layers, i);
    model.sublayers.push_back(
        {.norm = norm,
         .in = {{at + names.query, at + names.key, at + names.value}, width, width},
         .mix = AttentionSpec{at + names.attention, sizes.heads},
         .out = {{at + names.attention_out}, width, width},
         .residual = at + names.attention_residual});
    model.sublayers.push_back({.norm = {at + names.attention_norm, sizes.epsilon},
                               .in = {{at + names.up}, width, sizes.inner_width},
                               .mix = ActivationSpec{at + names.activation, sizes.activation},
                               .out = {{at + names.down}, sizes.inner_width, width},
                               .residual = at + names.residual});
    norm.module = at + names.norm;
  }
  model.final_norm = norm;
  if (source.task == Task::classify_tokens) {
    model.head = {.pool = Pool::each_token, .classifier = source.classifier(width)};
  }
  return model;
}

void count_positions_from(std::size_t padding_id, const Source& source, Architecture& model) {
  if (model.max_length <= padding_id + 1) {
    source.config.refuse("max_position_embeddings", "no position lies past the padding token's");
  }
  model.max_length -= padding_id + 1;
  model.embeddings.padding_id = static_cast<std::int64_t>(padding_id);
}

HeadSpec roberta_head(const Source& source, std::size_t width) {
  return {
      Pool::first,
      {{.dense = {{"classifier.dense"}, width, width}, .activation = {"classifier.tanh", "tanh"}}},
      source.classifier(width, "classifier.out_proj")};
}

}  // namespace weir::encoder

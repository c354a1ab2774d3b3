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
  source.config.expect("position_embedding_type", names.position_type);
  const std::size_t width = sizes.width;
  const std::string embeddings = source.base + "embeddings.";
  Architecture model{
      .width = width,
      .max_length = source.positions(512),
      .embeddings =
          WordsSpec{.sum = embeddings + "sum",
                    .words = {embeddings + "word_embeddings", sizes.vocabulary},
                    .positions = {{embeddings + "position_embeddings", source.positions(512)}}}};
  NormSpec norm{source.base + names.embeddings_norm, sizes.epsilon};
  for (std::size_t i = 0; i < sizes.layers; ++i) {
    const std::string at = std::format("{}{}.{}.", source.base, names.layers, i);
    model.sublayers.push_back(
        {.norm = norm,
         .in = names.key == nullptr
                   ? LinearSpec{{at + names.query}, width, 3 * width}
                   : LinearSpec{{at + names.query, at + names.key, at + names.value}, width, width},
         .mix = AttentionSpec{at + names.attention, sizes.heads, width / sizes.heads},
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

void add_token_types(const Source& source, std::size_t usual, Architecture& model) {
  const std::size_t count = source.config.index("type_vocab_size", usual, Config::kMaxWidth);
  if (count > 0) {
    model.words().token_types = {source.base + "embeddings.token_type_embeddings", count};
  }
  model.takes_token_types = count > 1;
}

void rotate_instead(RotarySpec rotary, Architecture& model) {
  model.words().positions.reset();
  for (SublayerSpec& sublayer : model.sublayers) {
    if (auto* attention = std::get_if<AttentionSpec>(&sublayer.mix)) attention->rotary = rotary;
  }
}

HeadSpec bert_head(const Source& source, std::size_t width) {
  return {Pool::picked,
          {{.dense = {{source.base + "pooler.dense"}, width, width},
            .activation = {source.base + "pooler.activation", "tanh"}}},
          source.classifier(width)};
}

HeadSpec bert_words(const Source& source, const Architecture& model) {
  const std::string at = "cls.predictions.";
  return source.masked_head({{{at + "transform.dense"}, model.width, model.width},
                             {at + "transform.transform_act_fn", source.activation("hidden_act")},
                             NormSpec{at + "transform.LayerNorm", model.final_norm.epsilon}},
                            source.word_logits(model, at + "decoder", at + "bias"));
}

void count_positions_from(std::size_t padding_id, const Source& source, Architecture& model) {
  if (model.max_length <= padding_id + 1) {
    source.config.refuse("max_position_embeddings", "no position lies past the padding token's");
  }
  model.max_length -= padding_id + 1;
  model.words().padding_id = static_cast<std::int64_t>(padding_id);
}

HeadSpec roberta_head(const Source& source, std::size_t width) {
  return {
      Pool::picked,
      {{.dense = {{"classifier.dense"}, width, width}, .activation = {"classifier.tanh", "tanh"}}},
      source.classifier(width, "classifier.out_proj")};
}

HeadSpec roberta_words(const Source& source, const Architecture& model) {
  return source.masked_head({{{"lm_head.dense"}, model.width, model.width},
                             {"lm_head.gelu", "gelu"},
                             NormSpec{"lm_head.layer_norm", model.final_norm.epsilon}},
                            source.word_logits(model, "lm_head.decoder", "lm_head.bias"));
}

}  // namespace weir::encoder

#include "decoder.h"

#include <format>

namespace weir::encoder {
namespace {

void add_decoder_head(const Source& source, Architecture& model) {
  const Config& config = source.config;
  const std::size_t words = model.words().words.rows;
  model.pick.rule = Pick::Rule::last_other_than_id;
  if (source.task == Task::classify) {
    if (config.has("pad_token_id")) model.pick.id = config.index("pad_token_id", 0, words);
    model.head = {.pool = Pool::picked, .classifier = source.classifier(model.width, "score")};
    model.head->classifier.bias = false;
    return;
  }
  config.expect("final_logit_softcapping", nullptr);
  LinearSpec logits = source.word_logits(model, "lm_head", std::nullopt);
  const std::vector<std::size_t> rows = source.wanted.indices("next_words", words - 1);
  if (logits.stored) logits.stored->rows = rows;
  logits.outputs = rows.size();
  model.head = {.pool = Pool::picked, .classifier = std::move(logits), .output = "word_logits"};
}

}  // namespace

DecoderSizes DecoderSizes::or_as_in(const Source& source) const {
  const Config& config = source.config;
  const DecoderSizes given{source.vocabulary(vocabulary),
                           config.size("hidden_size", width),
                           config.size("intermediate_size", inner_width),
                           source.layers("num_hidden_layers", layers),
                           config.size("num_attention_heads", heads),
                           config.size("num_key_value_heads", key_heads),
                           config.size("head_dim", depth),
                           source.positions(positions)};
  if (given.heads % given.key_heads != 0) {
    config.refuse("num_key_value_heads", "it must divide the number of heads");
  }
  if (given.heads * given.depth > Config::kMaxWidth) {
    config.refuse("head_dim", std::format("the heads may be {} wide in all", Config::kMaxWidth));
  }
  return given;
}

Architecture decoder(const Source& source, const DecoderSizes& sizes, const DecoderStyle& style) {
  const std::size_t width = sizes.width;
  const std::size_t queries = sizes.heads * sizes.depth;
  const bool bias = source.config.flag("attention_bias", false);
  const auto norm = [&](const std::string& module) {
    return NormSpec{module, source.config.number("rms_norm_eps", 1e-6), false, style.norm};
  };
  const auto result_norm = [&](const std::string& module) {
    return style.norms_results ? std::optional(norm(module)) : std::nullopt;
  };
  Architecture model{
      .width = width,
      .max_length = sizes.positions,
      .embeddings = WordsSpec{.words = {source.base + "embed_tokens", sizes.vocabulary}},
      .final_norm = norm(source.base + "norm")};
  for (std::size_t i = 0; i < sizes.layers; ++i) {
    const std::string at = std::format("{}layers.{}.", source.base, i);
    const std::string self = at + "self_attn.";
    AttentionSpec attention{.name = self + "context",
                            .heads = sizes.heads,
                            .depth = sizes.depth,
                            .key_heads = sizes.key_heads,
                            .query_norm = norm(self + "q_norm"),
                            .key_norm = norm(self + "k_norm")};
    style.finish_attention(i, attention);
    model.sublayers.push_back({.norm = norm(at + "input_layernorm"),
                               .norm_replaces = false,
                               .in = {{self + "q_proj", self + "k_proj", self + "v_proj"},
                                      width,
                                      queries,
                                      bias,
                                      sizes.key_heads * sizes.depth},
                               .mix = std::move(attention),
                               .out = {{self + "o_proj"}, queries, width, bias},
                               .out_norm = result_norm(at + "post_attention_layernorm"),
                               .residual = at + "attention_residual"});
    model.sublayers.push_back(
        {.norm = norm(
             at + (style.norms_results ? "pre_feedforward_layernorm" : "post_attention_layernorm")),
         .norm_replaces = false,
         .in = {{at + "mlp.gate_proj", at + "mlp.up_proj"}, width, sizes.inner_width, false},
         .mix = ActivationSpec{at + "mlp.act_fn", style.activation, ActivationSpec::Gate::first},
         .out = {{at + "mlp.down_proj"}, sizes.inner_width, width, false},
         .out_norm = result_norm(at + "post_feedforward_layernorm"),
         .residual = at + "mlp_residual"});
  }
  if (source.task != Task::encode) add_decoder_head(source, model);
  return model;
}

}  // namespace weir::encoder

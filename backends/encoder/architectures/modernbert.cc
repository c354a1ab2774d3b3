#include <format>

#include "families.h"

namespace weir::encoder {
namespace {

// transformers 4 wrote the last two keys; 5 writes the first.
RotarySpec modernbert_rotary(const Config& config, bool local, std::size_t depth) {
  return read_rotary(
      config.object("rope_parameters").object(local ? "sliding_attention" : "full_attention"),
      local ? config.number("local_rope_theta", 10'000)
            : config.number("global_rope_theta", 160'000),
      depth);
}

HeadSpec modernbert_head(const Source& source, const Architecture& model) {
  const Config& config = source.config;
  const std::size_t width = model.width;
  NormSpec norm = model.final_norm;
  norm.module = "head.norm";
  const HeadSpec::Hidden hidden{
      {{"head.dense"}, width, width, config.flag("classifier_bias", false)},
      {"head.act", source.activation("classifier_activation")},
      norm};
  if (source.task == Task::predict_masked) {
    const bool bias = config.flag("decoder_bias", true);
    return source.masked_head(
        hidden,
        source.word_logits(model, "decoder", bias ? std::optional("decoder.bias") : std::nullopt));
  }
  const bool mean = config.text("classifier_pooling", "cls") == "mean";
  if (!mean) config.expect("classifier_pooling", "cls");
  const Pool pool = mean ? Pool::mean : Pool::picked;
  return {source.task == Task::classify_tokens ? Pool::each_token : pool, hidden,
          source.classifier(width, "classifier")};
}

}  // namespace

Architecture modernbert(const Source& source) {
  const Config& config = source.config;
  const std::size_t width = config.size("hidden_size", 768);
  const std::size_t inner = config.size("intermediate_size", 1152);
  const std::size_t heads = source.heads("num_attention_heads", width);
  const std::size_t window = config.size("local_attention", 128, 1 << 20) / 2;
  if (width / heads % 2 != 0) config.refuse("num_attention_heads", "a head's width must be even");
  config.expect("head_dim", width / heads);
  config.expect("rope_scaling", nullptr);
  config.expect("sliding_window", window);
  const bool attention_bias = config.flag("attention_bias", false);
  const bool mlp_bias = config.flag("mlp_bias", false);
  const auto norm = [&](const std::string& module) {
    return NormSpec{module, config.number("norm_eps", 1e-5), config.flag("norm_bias", false)};
  };

  Architecture model{.width = width,
                     .max_length = source.positions(8192),
                     .embeddings = WordsSpec{.words = {source.base + "embeddings.tok_embeddings",
                                                       source.vocabulary(50'368)}},
                     .final_norm = norm(source.base + "final_norm")};
  for (std::size_t i = 0; i < source.layers("num_hidden_layers", 22); ++i) {
    const std::string at = std::format("{}layers.{}.", source.base, i);
    const bool local = source.slides(i, i % config.size("global_attn_every_n_layers", 3) != 0);
    model.sublayers.push_back(
        {.norm = norm(i == 0 ? source.base + "embeddings.norm" : at + "attn_norm"),
         .norm_replaces = i == 0,
         .in = LinearSpec{{at + "attn.Wqkv"}, width, 3 * width, attention_bias},
         .mix = AttentionSpec{.name = at + "attn.context",
                              .heads = heads,
                              .depth = width / heads,
                              .window = local ? std::optional(window) : std::nullopt,
                              .rotary = modernbert_rotary(config, local, width / heads)},
         .out = {{at + "attn.Wo"}, width, width, attention_bias},
         .residual = at + "attn_residual"});
    model.sublayers.push_back(
        {.norm = norm(at + "mlp_norm"),
         .norm_replaces = false,
         .in = LinearSpec{{at + "mlp.Wi"}, width, 2 * inner, mlp_bias},
         .mix = ActivationSpec{at + "mlp.act", source.activation("hidden_activation"),
                               ActivationSpec::Gate::first},
         .out = {{at + "mlp.Wo"}, inner, width, mlp_bias},
         .residual = at + "mlp_residual"});
  }
  if (source.task != Task::encode) model.head = modernbert_head(source, model);
  return model;
}

}  // namespace weir::encoder

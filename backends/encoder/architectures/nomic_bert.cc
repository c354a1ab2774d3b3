#include <algorithm>

#include "post_norm.h"

namespace weir::encoder {
namespace {

// Nomic's own code has these options, and transformers' has none of them.
void refuse_nomic_options(const Config& config) {
  for (const char* key :
       {"causal", "mlp_fc1_bias", "mlp_fc2_bias", "parallel_block", "prenorm", "qkv_proj_bias",
        "rotary_emb_interleaved", "scale_attn_by_inverse_layer_idx", "use_rms_norm"}) {
    config.expect(key, false);
  }
  config.expect("activation_function", "swiglu");
  config.expect("moe_every_n_layers", 0);
  config.expect("rotary_emb_fraction", 1);
  config.expect("rotary_emb_scale_base", nullptr);
  config.expect("scale_attn_weights", true);
}

}  // namespace

// Each size has transformers' key, and the one that Nomic's own code reads.
Architecture nomic_bert(const Source& source) {
  const Config& config = source.config;
  refuse_nomic_options(config);
  const auto key = [&](const char* own, const char* usual) {
    return config.has(usual) ? usual : own;
  };
  const std::size_t width = config.size(key("n_embd", "hidden_size"), 768);
  const LayerSizes sizes{
      .vocabulary = source.vocabulary(30'528),
      .width = width,
      .inner_width = config.size(key("n_inner", "intermediate_size"), 3072),
      .layers = source.layers(key("n_layer", "num_hidden_layers"), 12),
      .heads = source.heads(key("n_head", "num_attention_heads"), width),
      .activation = source.activation("hidden_act", "silu"),
      .epsilon = config.number(key("layer_norm_epsilon", "layer_norm_eps"), 1e-12)};
  config.expect("head_dim", width / sizes.heads);
  Architecture model = post_norm_encoder(source, sizes,
                                         {.embeddings_norm = "emb_ln",
                                          .layers = "encoder.layers",
                                          .query = "attn.Wqkv",
                                          .key = nullptr,
                                          .attention = "attn.context",
                                          .attention_out = "attn.out_proj",
                                          .attention_residual = "attn_residual",
                                          .attention_norm = "norm1",
                                          .up = "mlp.fc11",
                                          .activation = "mlp.activation",
                                          .down = "mlp.fc2",
                                          .residual = "mlp_residual",
                                          .norm = "norm2"});
  // With dynamic scaling, a longer text would turn at rates that depend on its batch's length.
  const bool dynamic = rope_of(config).text("rope_type", "") == "dynamic";
  model.max_length = source.positions(config.size("max_trained_positions", 2048, 1 << 17));
  if (!dynamic && !config.has("rotary_scaling_factor")) {
    model.max_length = std::max(model.max_length, config.size("n_positions", 1, 1 << 17));
  }
  const double base = config.number(key("rotary_emb_base", "rope_theta"), 1000);
  rotate_instead(dynamic
                     ? read_rotary(Config(Json::object()),
                                   rope_of(config).number("rope_theta", base), width / sizes.heads)
                     : read_rotary(rope_of(config), base, width / sizes.heads),
                 model);
  add_token_types(source, 2, model);
  for (SublayerSpec& sublayer : model.sublayers) {
    sublayer.in.bias = sublayer.out.bias = false;
    auto* activation = std::get_if<ActivationSpec>(&sublayer.mix);
    if (activation == nullptr) continue;
    activation->gate = ActivationSpec::Gate::second;
    std::string gate = sublayer.in.modules.front();
    gate.back() = '2';
    sublayer.in.modules.push_back(std::move(gate));
  }
  if (source.task == Task::classify) model.head = bert_head(source, width);
  if (source.task == Task::predict_masked) {
    config.refuse("architectures", "the encoder engine lacks NomicBERT's head of words");
  }
  return model;
}

}  // namespace weir::encoder

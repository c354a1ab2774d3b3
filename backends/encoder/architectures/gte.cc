#include "post_norm.h"

namespace weir::encoder {

// Alibaba's GTE 1.5 and mGTE, which they publish under the type "new".
Architecture gte(const Source& source) {
  const Config& config = source.config;
  const bool published = config.text("model_type", "") == "new";
  const LayerSizes sizes = LayerSizes::read(source, published ? 30'528 : 250'048);
  const std::size_t width = sizes.width;
  config.expect("head_dim", width / sizes.heads);
  config.expect("layer_norm_type", "layer_norm");
  config.expect("logn_attention_scale", false);
  config.expect("pack_qkv", true);
  Architecture model = post_norm_encoder(source, sizes,
                                         {.query = "attention.qkv_proj",
                                          .key = nullptr,
                                          .attention = "attention.context",
                                          .attention_out = "attention.o_proj",
                                          .attention_residual = "attention_residual",
                                          .attention_norm = "attn_ln",
                                          .up = "mlp.up_gate_proj",
                                          .activation = "mlp.act_fn",
                                          .down = "mlp.down_proj",
                                          .residual = "mlp_residual",
                                          .norm = "mlp_ln",
                                          .position_type = "rope"});
  model.max_length = source.positions(published ? 2048 : 8192);
  add_token_types(source, 1, model);
  rotate_instead(read_rotary(rope_of(config), config.number("rope_theta", published ? 1e4 : 16e4),
                             width / sizes.heads),
                 model);
  for (SublayerSpec& sublayer : model.sublayers) {
    auto* activation = std::get_if<ActivationSpec>(&sublayer.mix);
    if (activation == nullptr) continue;
    activation->gate = ActivationSpec::Gate::second;
    sublayer.in.outputs *= 2;
    sublayer.in.bias = false;
  }
  if (source.task == Task::classify) model.head = bert_head(source, width);
  if (source.task == Task::predict_masked) {
    model.head =
        source.masked_head({{{"lm_head.dense"}, width, width},
                            {"lm_head.gelu", "gelu"},
                            NormSpec{"lm_head.norm", sizes.epsilon}},
                           source.word_logits(model, "lm_head.decoder", "lm_head.decoder.bias"));
  }
  return model;
}

}  // namespace weir::encoder

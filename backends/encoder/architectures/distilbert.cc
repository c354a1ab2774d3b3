#include "post_norm.h"

namespace weir::encoder {

Architecture distilbert(const Source& source) {
  const Config& config = source.config;
  const std::size_t width = config.size("dim", 768);
  const LayerSizes sizes{.vocabulary = source.vocabulary(30'522),
                         .width = width,
                         .inner_width = config.size("hidden_dim", 3072),
                         .layers = source.layers("n_layers", 6),
                         .heads = source.heads("n_heads", width),
                         .activation = source.activation("activation"),
                         .epsilon = 1e-12};
  // transformers takes BERT's names for these too, and lets them win.
  config.expect("hidden_size", sizes.width);
  config.expect("num_hidden_layers", sizes.layers);
  config.expect("num_attention_heads", sizes.heads);
  Architecture model = post_norm_encoder(source, sizes,
                                         {.layers = "transformer.layer",
                                          .query = "attention.q_lin",
                                          .key = "attention.k_lin",
                                          .value = "attention.v_lin",
                                          .attention = "attention.context",
                                          .attention_out = "attention.out_lin",
                                          .attention_residual = "attention_residual",
                                          .attention_norm = "sa_layer_norm",
                                          .up = "ffn.lin1",
                                          .activation = "ffn.activation",
                                          .down = "ffn.lin2",
                                          .residual = "ffn_residual",
                                          .norm = "output_layer_norm"});
  if (source.task == Task::classify) {
    model.head = {Pool::picked,
                  {{.dense = {{"pre_classifier"}, width, width}, .activation = {"relu", "relu"}}},
                  source.classifier(width)};
  }
  if (source.task == Task::predict_masked) {
    model.head =
        source.masked_head({{{"vocab_transform"}, width, width},
                            {"activation", sizes.activation},
                            NormSpec{"vocab_layer_norm", sizes.epsilon}},
                           source.word_logits(model, "vocab_projector", "vocab_projector.bias"));
  }
  return model;
}

}  // namespace weir::encoder

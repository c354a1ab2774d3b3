#include "post_norm.h"

namespace weir::encoder {

Architecture mpnet(const Source& source) {
  Architecture model = post_norm_encoder(source, LayerSizes::read(source, 30'527),
                                         {.query = "attention.attn.q",
                                          .key = "attention.attn.k",
                                          .value = "attention.attn.v",
                                          .attention = "attention.attn.context",
                                          .attention_out = "attention.attn.o",
                                          .attention_residual = "attention.residual",
                                          .attention_norm = "attention.LayerNorm"});
  // transformers takes the padding's id for 1 and the buckets for 32, whatever the config says.
  count_positions_from(1, source, model);
  source.config.expect("relative_attention_num_buckets", 32);
  model.relative_bias = {source.base + "encoder.relative_attention_bias", 32};
  if (source.task == Task::classify) model.head = roberta_head(source, model.width);
  if (source.task == Task::predict_masked) model.head = roberta_words(source, model);
  return model;
}

}  // namespace weir::encoder

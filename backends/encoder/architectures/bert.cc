#include "post_norm.h"

namespace weir::encoder {

Architecture bert(const Source& source) {
  Architecture model = post_norm_encoder(source, LayerSizes::read(source, 30'522));
  model.takes_token_types = true;
  model.embeddings.token_types = {source.base + "embeddings.token_type_embeddings",
                                  source.config.size("type_vocab_size", 2)};
  if (source.task == Task::classify_sequence) {
    model.head = {Pool::first,
                  {{.dense = {{source.base + "pooler.dense"}, model.width, model.width},
                    .activation = {source.base + "pooler.activation", "tanh"}}},
                  source.classifier(model.width)};
  }
  return model;
}

}  // namespace weir::encoder

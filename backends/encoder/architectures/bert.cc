#include "post_norm.h"

namespace weir::encoder {

Architecture bert(const Source& source) {
  Architecture model = post_norm_encoder(source, LayerSizes::read(source, 30'522));
  model.takes_token_types = true;
  model.words().token_types = {source.base + "embeddings.token_type_embeddings",
                               source.config.size("type_vocab_size", 2)};
  if (source.task == Task::classify) model.head = bert_head(source, model.width);
  if (source.task == Task::predict_masked) model.head = bert_words(source, model);
  return model;
}

}  // namespace weir::encoder

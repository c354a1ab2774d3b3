#include "post_norm.h"

namespace weir::encoder {

// XLM-RoBERTa differs only in its tokenizer.
Architecture roberta(const Source& source) {
  Architecture model = post_norm_encoder(source, LayerSizes::read(source, 50'265));
  model.words().token_types = {source.base + "embeddings.token_type_embeddings",
                               source.config.size("type_vocab_size", 2)};
  count_positions_from(source.config.index("pad_token_id", 1, model.words().words.rows), source,
                       model);
  if (source.task == Task::classify) model.head = roberta_head(source, model.width);
  if (source.task == Task::predict_masked) model.head = roberta_words(source, model);
  return model;
}

}  // namespace weir::encoder

#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "weir/model/model.h"
#include "weir/tasks/text/request.h"
#include "weir/tasks/text/settings.h"

namespace weir {

// The Reply::task for a TextRequest.
struct TextReply {
  std::string model;
  std::int64_t version = 0;
  std::shared_ptr<const TextProcessor> text;  // It has the labels.
  Tensor values;                              // FP32 [texts, width]: embeddings or scores.
  Tensor logits;                              // What to rank the scores by.
  std::int64_t tokens = 0;
};

// And for a TokenizeRequest.
struct TokenizeReply {
  std::string model;
  std::int64_t version = 0;
  std::vector<std::vector<Token>> texts;
};

// The most that each model tokenizes on.
std::size_t tokenizer_threads();

// `model`, taking those two as a Request::task as well as tensors. If it has no tokenizer, it is
// given back as it is. One that can't be read is an error only if the user has set something for
// it.
Result<std::unique_ptr<Servable>> with_text(std::unique_ptr<Model> model,
                                            const TextSettings& settings, RequestDefaults defaults);

}  // namespace weir

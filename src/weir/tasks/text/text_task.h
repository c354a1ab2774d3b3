#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "weir/base/thread_pool.h"
#include "weir/model/ticket.h"
#include "weir/tasks/text/request.h"

namespace weir {

// The protocols for text need not name a model.
using TextModelName = std::optional<std::string>;

struct TextReply {
  std::string model;
  std::int64_t version = 0;
  std::shared_ptr<const TextProcessor> text;  // It has the labels.
  Tensor values;                              // FP32 [texts, width]: embeddings or scores.
  Tensor logits;                              // What to rank the scores by.
  std::int64_t tokens = 0;
};

struct TokenizeReply {
  std::string model;
  std::int64_t version = 0;
  std::vector<std::vector<Token>> texts;
};

// As Completion: called exactly once, on any thread, and must not block or throw.
using TextCompletion = std::move_only_function<void(Result<TextReply>)>;
using TokenizeCompletion = std::move_only_function<void(Result<TokenizeReply>)>;

// Fails, naming the model, unless it takes text and, if one is given, suits `task`.
Status takes_text(const Model& model, std::optional<Task> task);

// The only one of `models` that does.
Result<std::shared_ptr<Model>> only_text_model(std::span<const std::shared_ptr<Model>> models,
                                               std::optional<Task> task);

// Tokenizes requests on threads of its own, and hands them on to their models, which must take
// text. Thread-safe.
class TextDesk {
 public:
  static std::size_t thread_count();

  explicit TextDesk(std::size_t max_waiting)
      : pool_("weir-tokenizer", thread_count(), max_waiting) {}

  Result<RequestHandle> run(const std::shared_ptr<Model>& model, TextRequest request,
                            TextCompletion done);
  Result<RequestHandle> tokenize(const std::shared_ptr<Model>& model, TokenizeRequest request,
                                 TokenizeCompletion done);

  // Blocks until each request has reached its model, or failed at `deadline`.
  void close(Time deadline) { pool_.close(deadline); }

 private:
  ThreadPool pool_;
};

}  // namespace weir

#include <utility>

#include "weir/tasks/text/preparations.h"

namespace weir {
namespace {

// In one request, of bytes or of ids, since nothing is cut.
constexpr std::size_t kMostToTokenize = 1 << 20;

class TokenPreparation final : public Preparation {
 public:
  TokenPreparation(const Tokenizer& tokenizer, const TaskRequest& request, std::string prompt)
      : tokenizer_(&tokenizer), request_(&request), prompt_(std::move(prompt)) {}

  Result<bool> advance(memory::Charge& charge) override {
    const std::size_t index = tokens_.size() + texts_.size();
    WEIR_TRY(
        convert(request_->texts[index], charge).transform_error(std::bind_front(of_text, index)));
    return index + 1 < request_->texts.size();
  }

  Result<std::variant<Prepared, TaskResult>> finish(memory::Charge& /*charge*/) override {
    return tokens_.empty() ? TaskResult(std::move(texts_)) : TaskResult(std::move(tokens_));
  }

  [[nodiscard]] Result<TaskResult> conclude(std::span<const Tensor> /*kept*/) const override {
    return fail(Code::internal, "tokenizing runs no model");
  }

 private:
  Status convert(const Text& text, memory::Charge& charge) {
    if (const auto* ids = std::get_if<TokenIds>(&text)) {
      WEIR_LET(texts_.emplace_back(), tokenizer_->decode(*ids, request_->special_tokens));
      return charge.grow(texts_.back().capacity());
    }
    WEIR_LET(tokens_.emplace_back(),
             tokenizer_->tokens(prompt_ + std::get<std::string>(text), request_->special_tokens));
    return charge.grow(std::span(tokens_.back()).size_bytes());
  }

  const Tokenizer* tokenizer_;
  const TaskRequest* request_;
  std::string prompt_;
  ListOfEach<Token> tokens_;
  std::vector<std::string> texts_;
};

}  // namespace

Result<std::unique_ptr<Preparation>> prepare_tokens(const TextProcessor& model,
                                                    const TaskRequest& request) {
  WEIR_LET(std::string prompt, model.config().prompt_for(request));
  const bool decodes = request.task == Task::decode;
  std::size_t size = 0;
  for (const Text& text : request.texts) {
    const auto* ids = std::get_if<TokenIds>(&text);
    const auto* plain = std::get_if<std::string>(&text);
    if (decodes ? ids == nullptr : plain == nullptr) {
      return invalid("each input must be {}", decodes ? "token ids" : "a string");
    }
    size += decodes ? ids->size() : prompt.size() + plain->size();
  }
  if (size > kMostToTokenize) {
    return invalid("the texts have {} {} in all; the limit is {}", size, decodes ? "ids" : "bytes",
                   kMostToTokenize);
  }
  return std::make_unique<TokenPreparation>(model.tokenizer(), request, std::move(prompt));
}

}  // namespace weir

#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "weir/tasks/text/request.h"
#include "weir/tasks/text/sequencer.h"
#include "weir/tasks/text/text_config.h"
#include "weir/tasks/text/tokenizer.h"
#include "weir/tasks/text/wiring.h"

namespace weir {

// A request whose texts are being tokenized, one by one.
struct Encoding {
  Sequencer sequencer;
  std::size_t unpooled;  // How many first tokens of a text the pooling leaves out.
  std::vector<Sequence> sequences;
};

// A request of texts, as one of tensors.
struct Encoded {
  std::vector<NamedValue> inputs;
  std::string output;
  // Makes the output for one text into its embedding or its logits.
  std::function<Tensor(std::int64_t text, const Tensor& output)> postprocess;
  std::int64_t tokens = 0;
};

// Each is FP32 [texts, width].
struct Decoded {
  Tensor values;  // Embeddings or scores.
  Tensor logits;  // To rank the scores by, since those of large logits are equal.
};

// All that lies between text and a model's tensors. It runs no model. Immutable.
class TextProcessor : public std::enable_shared_from_this<TextProcessor> {
 public:
  // The most that tokenize() takes in one request, as it cuts nothing.
  static constexpr std::size_t kMaxTokenizeBytes = 1 << 20;

  // Fails with Code::not_found if there is no tokenizer.
  static Result<std::shared_ptr<const TextProcessor>> load(const TextSettings& settings,
                                                           const Contract& contract);

  [[nodiscard]] const TextConfig& config() const { return config_; }
  [[nodiscard]] const Result<Wiring>& wiring() const { return wiring_; }

  // What Weir chose for itself, since neither the model's files nor the user said.
  [[nodiscard]] const std::vector<std::string>& assumed() const { return assumed_; }

  // Fails, saying why, unless the model is of the kind for `task`.
  [[nodiscard]] Status suits(Task task) const;

  // Fails on what is wrong with a request before any text is tokenized. Never blocks.
  [[nodiscard]] Status check(const TextRequest& request) const;

  // One that passes is encoded by begin(), then encode_next() once for each text, then finish().
  // These and tokenize() block while they tokenize. Errors name the text at fault.
  [[nodiscard]] Result<Encoding> begin(const TextRequest& request) const;
  Status encode_next(const TextRequest& request, Encoding& encoding) const;
  [[nodiscard]] Encoded finish(const TextRequest& request, const Encoding& encoding) const;
  [[nodiscard]] Result<std::vector<std::vector<Token>>> tokenize(
      const TokenizeRequest& request) const;

  // With the default prompt, and cut to length. The model need not suit any task.
  [[nodiscard]] Result<Sequence> sequence_of(const Text& text) const;

  // From what `postprocess` made of each text, end to end.
  [[nodiscard]] Result<Decoded> decode(const TextRequest& request, const Tensor& pooled) const;

 private:
  TextProcessor(Tokenizer tokenizer, TextConfig text_config, Result<Wiring> wiring);

  [[nodiscard]] Result<std::size_t> unpooled_tokens(const std::string& prompt) const;
  [[nodiscard]] Sequencer sequencer_for(const TextRequest& request,
                                        const std::string& prompt) const;
  [[nodiscard]] Status check_ids(const TokenIds& ids, const TextRequest& request) const;

  Tokenizer tokenizer_;
  TextConfig config_;
  Result<Wiring> wiring_;
  std::vector<std::string> assumed_;
};

}  // namespace weir

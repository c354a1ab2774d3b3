#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <string_view>

#include "weir/tasks/text/chat_template.h"
#include "weir/tasks/text/tokenizer.h"

namespace weir {

// Makes the texts of one request into sequences that the model has room for.
class Sequencer {
 public:
  struct Rules {
    std::string prompt;
    std::size_t max_length;
    bool truncate;
    Side cut_from;
    const ChatTemplate* chat = nullptr;
    std::size_t max_ranked_tokens = Tokenizer::kAll;  // Of the second text of a pair.
  };

  Sequencer(const Tokenizer& tokenizer, Rules rules)
      : tokenizer_(&tokenizer), rules_(std::move(rules)) {}

  // Makes `query` the first of a pair with each string from now on.
  Status pair_with(const std::string& query);

  // For std::visit on a Text.
  Result<Sequence> operator()(const std::string& text) const;
  Result<Sequence> operator()(const TextPair& texts) const;
  Result<Sequence> operator()(const TokenIds& ids) const;

 private:
  [[nodiscard]] Result<Pieces> split(std::string_view text, std::size_t counted) const;
  [[nodiscard]] Result<Sequence> pair(const Pieces& first, const std::string& second) const;
  [[nodiscard]] Result<TokenIds> rendered_ids(std::string_view first,
                                              std::optional<std::string_view> second) const;
  [[nodiscard]] Result<Sequence> chat(std::string_view first,
                                      std::optional<std::string_view> second) const;
  [[nodiscard]] Result<Sequence> finish(const Pieces& first, const Pieces* second) const;
  [[nodiscard]] Status check_length(std::size_t tokens) const;

  const Tokenizer* tokenizer_;
  Rules rules_;
  std::optional<std::string> query_;
  Pieces query_pieces_;  // Unless there is a chat template.
};

}  // namespace weir

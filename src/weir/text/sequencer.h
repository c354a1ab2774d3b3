#pragma once

#include <cstddef>
#include <optional>
#include <string>

#include "weir/text/tokenizer.h"

namespace weir {

// Makes the texts of one request into sequences that the model has room for.
class Sequencer {
 public:
  struct Rules {
    std::string prompt;
    std::size_t max_length;
    bool truncate;
    Side cut_from;
  };

  Sequencer(const Tokenizer& tokenizer, Rules rules)
      : tokenizer_(&tokenizer), rules_(std::move(rules)) {}

  // Makes `query` the first of a pair with each string from now on.
  Status pair_with(const std::string& query);

  // For std::visit on a Text.
  Result<Sequence> operator()(const std::string& text) const;
  Result<Sequence> operator()(const TextPair& pair) const;
  Result<Sequence> operator()(const TokenIds& ids) const;

 private:
  [[nodiscard]] Result<Pieces> split(const std::string& prompt, const std::string& text) const;
  [[nodiscard]] Result<Sequence> finish(const Pieces& first, const Pieces* second) const;
  [[nodiscard]] Status check_length(std::size_t tokens) const;

  const Tokenizer* tokenizer_;
  Rules rules_;
  std::optional<Pieces> query_;
};

}  // namespace weir

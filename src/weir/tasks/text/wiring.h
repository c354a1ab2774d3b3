#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "weir/batching/execute/admit.h"
#include "weir/tasks/text/text_config.h"
#include "weir/tasks/text/tokenizer.h"

namespace weir {

// Which of a graph's tensors text goes in by, and comes out of.
struct Wiring {
  enum class Content : std::uint8_t { ids, mask, type_ids, positions };
  enum class Gives : std::uint8_t { embedding, scores, tags, answers };

  struct Input {
    InputLayout layout;
    Content content;
  };

  std::vector<Input> inputs;
  TensorSpec output;
  Yield yield;
  Gives gives = Gives::embedding;
  bool guessed = false;                     // The output has none of the usual names.
  std::optional<std::string> end_output;    // If `output` has only the starts of answers.
  std::optional<std::string> token_output;  // That has a vector for each token, if one does.

  // The inputs of one request, in which each sequence is a ragged sample.
  [[nodiscard]] std::vector<NamedValue> feed(std::span<const Sequence> sequences,
                                             std::int64_t first_position) const;
};

// Fails, saying why, for a model that is neither a text encoder nor a text classifier.
Result<Wiring> wire(const Contract& contract, const TextConfig& text_config);

}  // namespace weir

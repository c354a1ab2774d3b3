#pragma once

#include <cstddef>
#include <span>
#include <string_view>
#include <vector>

#include "weir/tasks/text/text_processor.h"

// A text that is read a window at a time, and what is found in it. All follow transformers'
// pipelines, and are pure.
namespace weir {

struct Window {
  std::size_t begin;  // Of the text's pieces.
  std::size_t end;
  std::size_t offset;                     // Where the first of them lies in the sequence.
  std::vector<std::size_t> class_tokens;  // Where those lie in it.
};

struct WindowedText {
  std::string_view text;
  Pieces pieces;
  std::vector<Window> windows;
};

// Turns offsets in bytes of UTF-8 into offsets in characters.
class CharacterOffsets {
 public:
  explicit CharacterOffsets(std::string_view text);
  std::size_t operator[](std::size_t byte) const {
    return before_[std::min(byte, before_.size() - 1)];
  }

 private:
  std::vector<std::uint32_t> before_;
};

// `logits` has an FP32 [tokens, labels] for each window.
Result<std::vector<Entity>> find_entities(const TextProcessor& model, const WindowedText& text,
                                          std::span<const Tensor> logits,
                                          const TagOptions& options);

// The same, where the two labels are an answer's start and its end. The best comes first.
std::vector<FoundAnswer> find_answers(const WindowedText& text, std::span<const Tensor> logits,
                                      const AnswerOptions& options);

}  // namespace weir

#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "weir/tensor/tensor.h"

// What tasks give. Each list of lists has one for each text or image of the request.
namespace weir {

// The names of a model's classes.
struct Labels {
  std::vector<std::string> names;  // Any may be empty, or missing.

  [[nodiscard]] std::string operator[](std::size_t index) const;
};

struct Embeddings {
  Tensor values;  // FP32 [inputs, width].
};

struct Scores {
  Tensor values;  // FP32 [inputs, labels].
  Tensor logits;  // To rank them by, since the scores of large logits are equal.
  std::shared_ptr<const Labels> labels;
};

struct TokenVectors {
  std::vector<Tensor> texts;  // Each is FP32 [tokens, width].
};

struct SparseValue {
  std::int64_t index;
  float value;
};

// In these two, `start` and `end` count Unicode characters, as Python does.
struct Entity {
  std::string label;
  float score;
  std::string word;
  std::size_t start;
  std::size_t end;
  std::optional<std::size_t> token;  // Its place in the sequence, unless tokens were aggregated.
};

struct FoundAnswer {
  std::string text;
  float score;
  std::size_t start;
  std::size_t end;
};

struct Token {
  std::int64_t id;
  std::string text;
  bool special;
  std::size_t start;  // In bytes of the text, its prompt included. Both are 0 for a special token.
  std::size_t stop;
};

template <typename T>
using ListOfEach = std::vector<std::vector<T>>;

using TaskResult =
    std::variant<Embeddings, Scores, TokenVectors, ListOfEach<SparseValue>, ListOfEach<Entity>,
                 ListOfEach<FoundAnswer>, ListOfEach<Token>, std::vector<std::string>>;

// A Reply::task.
struct TaskReply {
  std::string model;
  std::int64_t version = 0;
  TaskResult result;
  std::int64_t tokens = 0;  // Of text, that ran.

  // About how many numbers and short strings it holds.
  [[nodiscard]] std::size_t elements() const;
};

}  // namespace weir

#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <variant>
#include <vector>

namespace weir {

enum class Task : std::uint8_t { embed, rerank, predict };
enum class Side : std::uint8_t { left, right };

struct TextPair {
  std::string first;
  std::string second;
};

using TokenIds = std::vector<std::int64_t>;  // Taken as they are, special tokens included.
using Text = std::variant<std::string, TextPair, TokenIds>;

// What is unset follows the model.
struct TextRequest {
  Task task = Task::embed;
  std::vector<Text> texts;
  std::string query;  // For `rerank`, which pairs it with each text.
  std::optional<std::string> prompt_name;
  std::optional<bool> truncate;
  std::optional<Side> cut_from;

  std::optional<bool> normalize;
  std::optional<std::int64_t> dimensions;
  bool raw_scores = false;

  // What a protocol asks for.
  bool normalize_by_default = false;  // Unless `normalize` or the server's own setting says.
  bool doubt_ids = false;             // They may be another tokenizer's.
};

struct TokenizeRequest {
  std::vector<std::string> texts;
  std::optional<std::string> prompt_name;
  bool add_special_tokens = true;
};

struct Token {
  std::int64_t id;
  std::string text;
  bool special;
  std::size_t start;  // In bytes of the text, its prompt included. Both are 0 for a special token.
  std::size_t stop;
};

}  // namespace weir

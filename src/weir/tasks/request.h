#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <variant>
#include <vector>

namespace weir {

enum class Task : std::uint8_t {
  embed,
  embed_tokens,  // A vector for each token.
  embed_sparse,
  rerank,
  predict,
  tag,     // Find the entities in a text.
  answer,  // Find the answer to a question in a text.
  tokenize,
  decode,  // From token ids back to text.
};

inline constexpr std::array<std::string_view, 9> kTaskNames = {
    "embed", "embed_tokens", "embed_sparse", "rerank", "predict",
    "tag",   "answer",       "tokenize",     "decode"};

inline std::string_view to_string(Task task) { return kTaskNames[std::to_underlying(task)]; }

enum class Side : std::uint8_t { left, right };

// How logits become scores.
enum class Scoring : std::uint8_t { none, sigmoid, softmax };
inline constexpr std::array<std::string_view, 3> kScoringNames = {"none", "sigmoid", "softmax"};

// How tagged tokens become entities, as in transformers.
enum class Aggregation : std::uint8_t { none, simple, first, average, max };
inline constexpr std::array<std::string_view, 5> kAggregationNames = {"none", "simple", "first",
                                                                      "average", "max"};

struct TextPair {
  std::string first;
  std::string second;
};

using TokenIds = std::vector<std::int64_t>;  // Taken as they are, special tokens included.
using Text = std::variant<std::string, TextPair, TokenIds>;

struct TagOptions {
  Aggregation aggregation = Aggregation::simple;
  std::vector<std::string> ignored_labels = {"O"};
};

struct AnswerOptions {
  std::int64_t top_k = 1;
  std::int64_t max_tokens = 15;
  bool allow_none = false;  // The empty answer competes with the others.
  bool whole_words = true;
};

// A Request::task. What is unset follows the model.
struct TaskRequest {
  Task task = Task::embed;
  std::vector<Text> texts;          // For `answer`, each is a question and its context.
  std::vector<std::string> images;  // The bytes of each file. A request has these or texts.
  std::string query;                // For `rerank`, which pairs it with each text.

  std::optional<std::string> prompt_name;
  std::optional<bool> truncate;
  std::optional<Side> cut_from;
  std::optional<std::int64_t> max_length;         // It can only lower the model's.
  std::optional<std::int64_t> max_ranked_tokens;  // Of each text that is paired with the query.
  std::optional<std::int64_t> stride;             // The tokens that two windows of a text share.

  std::optional<bool> normalize;
  std::optional<std::int64_t> dimensions;
  std::optional<Scoring> scoring;
  TagOptions tagging;
  AnswerOptions answering;
  bool special_tokens = true;  // Whether `tokenize` adds them, and `decode` keeps them.

  // What a protocol asks for.
  bool normalize_by_default = false;        // Unless `normalize` or the server's own setting says.
  bool doubt_ids = false;                   // They may be another tokenizer's.
  bool raw_regression = false;              // A regression's results get no sigmoid or softmax.
  std::vector<std::string> likely_prompts;  // Names, of which the model may have one.

  [[nodiscard]] std::size_t count() const { return texts.size() + images.size(); }
  [[nodiscard]] std::size_t bytes() const;  // That its inputs take.
};

}  // namespace weir

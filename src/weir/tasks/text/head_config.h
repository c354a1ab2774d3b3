#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "weir/base/error.h"
#include "weir/tasks/reply.h"
#include "weir/tasks/text/modules.h"
#include "weir/tasks/text/settings.h"

namespace weir {

// How a graph's output becomes an embedding or scores, for a text or an image alike.
struct HeadConfig {
  // Each word's weight is the greatest of log(1 + relu(logit)) over the tokens.
  struct Splade {
    bool sum = false;    // Or else it is their sum.
    bool twice = false;  // With log(1 + x) once more.
  };

  std::optional<std::string> pooled_output;  // The graph's output that the modules start from.
  std::vector<Pooling> pooling;  // Their results lie end to end. Empty if nothing names one.
  bool pooling_set = false;      // By the user.
  std::optional<Splade> splade;
  std::optional<std::int64_t> most_words;  // That a sparse vector keeps.
  // For a language model that ranks: the ids of "yes" and perhaps "no". The score is the first's
  // logit less the second's.
  std::vector<std::int64_t> scored_words;
  std::vector<Module> modules;  // Those after the pooling, but for a Normalize that comes last.
  Status runnable;              // Fails, naming the module, if there is one that Weir can't run.
  bool normalize = true;
  bool normalize_set = false;  // By the user.
  std::optional<std::int64_t> dimensions;

  bool classifies = false;
  bool multi_label = false;
  bool regression = false;
  Labels labels;
};

// What a graph's output holds of one text or image.
enum class Yield : std::uint8_t {
  token_vectors,  // For Weir to pool, and to put through the modules.
  one_vector,     // For Weir to put through the modules.
  word_logits,    // Of the vocabulary, or of the scored words, at some tokens.
  result,
};

}  // namespace weir

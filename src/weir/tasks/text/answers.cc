#include <algorithm>
#include <map>
#include <queue>
#include <ranges>

#include "weir/base/shim/owned.h"
#include "weir/tasks/text/vectors.h"
#include "weir/tasks/text/windows.h"

namespace weir {
namespace {

struct Candidate {
  float score;
  std::size_t first;  // Of the text's pieces.
  std::size_t last;

  bool operator>(const Candidate& other) const { return score > other.score; }
};

// How likely each token of the sequence is to be an answer's start, or its end. Only the context
// and the class token, which stands for no answer, can be.
std::vector<float> chances_of(const Window& window, const Tensor& logits, std::size_t column) {
  constexpr float kImpossible = -10'000;
  const auto values = logits.elements<float>();
  std::vector chances(values.size() / 2, kImpossible);
  const auto allow = [&](std::size_t token) { chances[token] = values[(2 * token) + column]; };
  std::ranges::for_each(std::views::iota(window.offset, window.offset + window.end - window.begin),
                        allow);
  std::ranges::for_each(window.class_tokens, allow);
  apply_softmax(chances);
  return chances;
}

// From the best down.
std::vector<Candidate> best_spans(const Window& window, std::span<const float> starts,
                                  std::span<const float> ends, const AnswerOptions& options) {
  // Several spans may turn out to be the same words.
  const auto wanted =
      static_cast<std::size_t>(options.whole_words ? (2 * options.top_k) + 10 : options.top_k);
  const std::size_t count = window.end - window.begin;
  const std::size_t longest = std::min(count, static_cast<std::size_t>(options.max_tokens));
  std::priority_queue<Candidate, std::vector<Candidate>, std::greater<>> best;
  for (std::size_t first = 0; first < count; ++first) {
    for (std::size_t last = first; last < std::min(count, first + longest); ++last) {
      const float score = starts[window.offset + first] * ends[window.offset + last];
      if (best.size() == wanted && score <= best.top().score) continue;
      best.push({score, window.begin + first, window.begin + last});
      if (best.size() > wanted) best.pop();
    }
  }
  std::vector<Candidate> spans(best.size());
  for (Candidate& span : spans | std::views::reverse) {
    span = best.top();
    best.pop();
  }
  return spans;
}

void widen_to_words(Candidate& span, const Window& window, const Pieces& pieces) {
  while (span.first > window.begin && pieces[span.first - 1].word == pieces[span.first].word) {
    --span.first;
  }
  while (span.last + 1 < window.end && pieces[span.last + 1].word == pieces[span.last].word) {
    ++span.last;
  }
}

// Answers that differ only in letter case are one. A hash keeps the list of them small.
std::size_t key_of(std::string_view answer) {
  return std::hash<std::string>()(take_string(weir_lowercase(wrap(answer))).value_or(""));
}

}  // namespace

std::vector<FoundAnswer> find_answers(const WindowedText& text, std::span<const Tensor> logits,
                                      const AnswerOptions& options) {
  std::vector<FoundAnswer> answers;  // In bytes, and without their text, until the best are known.
  std::map<std::size_t, std::size_t> by_words;
  float no_answer = 1;
  for (const auto [window, each] : std::views::zip(text.windows, logits)) {
    const std::vector<float> starts = chances_of(window, each, 0);
    const std::vector<float> ends = chances_of(window, each, 1);
    no_answer = std::min(no_answer, starts.front() * ends.front());
    for (Candidate& span : best_spans(window, starts, ends, options)) {
      if (options.whole_words) widen_to_words(span, window, text.pieces);
      const std::size_t start = text.pieces[span.first].start;
      const std::size_t end = std::max(start, text.pieces[span.last].stop);
      const auto [found, is_new] =
          by_words.try_emplace(key_of(text.text.substr(start, end - start)), answers.size());
      if (is_new) answers.push_back({"", 0, start, end});
      answers[found->second].score += span.score;
    }
  }
  if (options.allow_none || answers.empty()) answers.push_back({"", no_answer, 0, 0});
  std::ranges::stable_sort(answers, std::greater(), &FoundAnswer::score);
  answers.resize(std::min(answers.size(), static_cast<std::size_t>(options.top_k)));
  const CharacterOffsets characters(text.text);
  for (FoundAnswer& answer : answers) {
    answer = {std::string(text.text.substr(answer.start, answer.end - answer.start)), answer.score,
              characters[answer.start], characters[answer.end]};
  }
  return answers;
}

}  // namespace weir

#include "weir/tasks/text/sequencer.h"

#include <algorithm>
#include <span>

namespace weir {

Status Sequencer::pair_with(const std::string& query) {
  if (query.empty()) return invalid("it is empty");
  query_ = query;
  if (rules_.chat == nullptr) {
    WEIR_LET(query_pieces_, split(rules_.prompt + query, Tokenizer::kAll));
  }
  return {};
}

Result<Sequence> Sequencer::operator()(const std::string& text) const {
  if (query_) return rules_.chat != nullptr ? chat(*query_, text) : pair(query_pieces_, text);
  if (text.empty()) return invalid("it is empty");
  if (rules_.chat != nullptr) return chat(text, std::nullopt);
  WEIR_LET(const Pieces pieces, split(rules_.prompt + text, 0));
  return finish(pieces, nullptr);
}

Result<Sequence> Sequencer::operator()(const TextPair& texts) const {
  if (texts.first.empty()) return invalid("it is empty");
  if (rules_.chat != nullptr) return chat(texts.first, texts.second);
  WEIR_LET(const Pieces first, split(rules_.prompt + texts.first, Tokenizer::kAll));
  return pair(first, texts.second);
}

Result<Sequence> Sequencer::operator()(const TokenIds& ids) const {
  if (ids.empty()) return invalid("it is empty");
  WEIR_TRY(check_length(ids.size()));
  const std::size_t size = std::min(ids.size(), rules_.max_length);
  const auto kept =
      rules_.cut_from == Side::right ? std::span(ids).first(size) : std::span(ids).last(size);
  WEIR_TRY(tokenizer_->check_ids(ids));
  return Sequence{TokenIds(std::from_range, kept), TokenIds(size)};
}

Result<Pieces> Sequencer::split(std::string_view text, std::size_t counted) const {
  return tokenizer_->split(text, rules_.max_length, rules_.cut_from, counted);
}

// If both are cut, the longer keeps any odd token, so the second is read until that is settled.
Result<Sequence> Sequencer::pair(const Pieces& first, const std::string& second) const {
  WEIR_LET(Pieces pieces, split(second, first.size()));
  if (pieces.size() > rules_.max_ranked_tokens) pieces = pieces.slice(0, rules_.max_ranked_tokens);
  return finish(first, &pieces);
}

Result<Sequence> Sequencer::finish(const Pieces& first, const Pieces* second) const {
  const bool two = second != nullptr;
  WEIR_TRY(
      check_length(first.size() + (two ? second->size() : 0) + tokenizer_->special_count(two)));
  WEIR_LET(Sequence sequence,
           tokenizer_->finish(first, second, rules_.max_length, rules_.cut_from));
  if (sequence.ids.empty()) return invalid("it has no tokens");
  return sequence;
}

// The template writes the special tokens itself.
Result<TokenIds> Sequencer::rendered_ids(std::string_view first,
                                         std::optional<std::string_view> second) const {
  WEIR_LET(const std::string text, rules_.chat->render(rules_.prompt, first, second));
  return split(text, 0).transform(&Pieces::ids);
}

Result<Sequence> Sequencer::chat(std::string_view first,
                                 std::optional<std::string_view> second) const {
  if (second && rules_.max_ranked_tokens < rules_.max_length) {
    const std::size_t most = rules_.max_ranked_tokens;
    WEIR_LET(const Pieces pieces, tokenizer_->split(*second, most, Side::right));
    if (pieces.size() > most) second = second->substr(0, pieces[most - 1].stop);
  }
  WEIR_LET(const TokenIds ids, rendered_ids(first, second));
  if (ids.empty()) return invalid("the chat template makes no tokens of it");
  WEIR_LET(Sequence sequence, (*this)(ids));
  if (ids.size() < rules_.max_length || !rules_.chat->restores_suffix()) return sequence;

  // sentence-transformers finds the template's ending as what these two texts end alike with.
  const auto filled = [&](std::string_view filler) {
    return rendered_ids(filler, second ? std::optional(filler) : std::nullopt);
  };
  WEIR_LET(const TokenIds one, filled("0"));
  WEIR_LET(const TokenIds other, filled("1 2 3 4"));
  const auto [end, other_end] =
      std::mismatch(one.rbegin(), one.rend(), other.rbegin(), other.rend());
  if (end != one.rend() && other_end != other.rend()) {
    std::copy_n(one.rbegin(), std::min(end - one.rbegin(), std::ssize(sequence.ids)),
                sequence.ids.rbegin());
  }
  return sequence;
}

Status Sequencer::check_length(std::size_t tokens) const {
  if (rules_.truncate || tokens <= rules_.max_length) return {};
  // Tokenizer::split() may have stopped short of the end.
  return invalid(
      "it has {}{} tokens, and the maximum length is {}; shorten it, or set \"truncate\" to true",
      tokens > 2 * rules_.max_length ? "at least " : "", tokens, rules_.max_length);
}

}  // namespace weir

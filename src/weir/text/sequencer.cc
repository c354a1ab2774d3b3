#include "weir/text/sequencer.h"

#include <algorithm>
#include <span>

namespace weir {
namespace {

constexpr std::string_view kHowToCut = "shorten it, or set \"truncate\" to true";

}  // namespace

Status Sequencer::pair_with(const std::string& query) {
  WEIR_LET(query_, split(rules_.prompt, query));
  return {};
}

Result<Sequence> Sequencer::operator()(const std::string& text) const {
  WEIR_LET(const Pieces pieces, split(query_ ? "" : rules_.prompt, text));
  return query_ ? finish(*query_, &pieces) : finish(pieces, nullptr);
}

Result<Sequence> Sequencer::operator()(const TextPair& pair) const {
  WEIR_LET(const Pieces first, split(rules_.prompt, pair.first));
  WEIR_LET(const Pieces second, split("", pair.second));
  return finish(first, &second);
}

Result<Sequence> Sequencer::operator()(const TokenIds& ids) const {
  if (ids.empty()) return invalid("it is empty");
  WEIR_TRY(check_length(ids.size()));
  const std::size_t size = std::min(ids.size(), rules_.max_length);
  const auto kept =
      rules_.cut_from == Side::right ? std::span(ids).first(size) : std::span(ids).last(size);
  const auto limit = static_cast<std::int64_t>(tokenizer_->id_limit());
  for (const std::int64_t id : ids) {
    if (id >= 0 && id < limit) continue;
    return invalid("{} is not one of the model's token ids, which are 0 to {}", id, limit - 1);
  }
  return Sequence{TokenIds(std::from_range, kept), TokenIds(size)};
}

Result<Pieces> Sequencer::split(const std::string& prompt, const std::string& text) const {
  if (text.empty()) return invalid("it is empty");
  const std::size_t most = rules_.max_length * Tokenizer::kMaxBytesPerToken;
  if (!rules_.truncate && prompt.size() + text.size() > most) {
    return invalid("it has {} bytes, and the limit is {}; {}", text.size(), most, kHowToCut);
  }
  return tokenizer_->split(prompt + text, rules_.max_length, rules_.cut_from);
}

Result<Sequence> Sequencer::finish(const Pieces& first, const Pieces* second) const {
  const bool pair = second != nullptr;
  WEIR_TRY(
      check_length(first.size() + (pair ? second->size() : 0) + tokenizer_->special_count(pair)));
  WEIR_LET(Sequence sequence,
           tokenizer_->finish(first, second, rules_.max_length, rules_.cut_from));
  if (sequence.ids.empty()) return invalid("it has no tokens");
  return sequence;
}

Status Sequencer::check_length(std::size_t tokens) const {
  if (rules_.truncate || tokens <= rules_.max_length) return {};
  // Tokenizer::split() may have stopped short of the end.
  return invalid("it has {}{} tokens, and the maximum length is {}; {}",
                 tokens > 2 * rules_.max_length ? "at least " : "", tokens, rules_.max_length,
                 kHowToCut);
}

}  // namespace weir

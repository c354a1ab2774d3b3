#include "weir/tasks/text/tokenizer.h"

#include <algorithm>
#include <ranges>
#include <utility>

#include "weir/base/shim/owned.h"
#include "weir/base/text.h"

namespace weir {
namespace {

// A clip changes the tokens of the word that it falls in, so it must fall this far past those kept.
constexpr std::size_t kMarginTokens = 128;

// About `size` bytes of `text`, in whole characters and whole ASCII words.
std::string_view clip(std::string_view text, std::size_t size, Side cut_from) {
  if (size >= text.size()) return text;
  std::size_t cut = cut_from == Side::right ? size : text.size() - size;
  while (cut > 0 && continues_character(text[cut])) --cut;
  // How a long word or number is split depends on all of it.
  const auto in_word = [](char c) { return c > ' ' && c <= '~'; };
  if (cut_from == Side::right) {
    while (cut < std::min(text.size(), Tokenizer::kMaxBytesRead) && in_word(text[cut])) ++cut;
    return text.substr(0, cut);
  }
  while (cut > 0 && text.size() - cut < Tokenizer::kMaxBytesRead && in_word(text[cut - 1])) --cut;
  return text.substr(cut);
}

}  // namespace

std::size_t Pieces::size() const { return weir_encoding_size(encoding_.get()); }

TokenIds Pieces::ids() const {
  TokenIds all(size());
  for (std::size_t i = 0; i < all.size(); ++i) all[i] = weir_encoding_token(encoding_.get(), i).id;
  return all;
}

Piece Pieces::operator[](std::size_t index) const {
  const WeirToken token = weir_encoding_token(encoding_.get(), index);
  return {token.id, unwrap(token.piece), token.start, token.stop, token.word};
}

Pieces Pieces::slice(std::size_t begin, std::size_t end) const {
  Pieces part;
  part.encoding_ = {weir_encoding_slice(encoding_.get(), begin, end), weir_encoding_free};
  return part;
}

Result<Tokenizer> Tokenizer::parse(std::string_view json, bool lowercase, std::string_view config) {
  Tokenizer made;
  bool left = false;
  WEIR_LET(made.library_, own(weir_tokenizer_parse(wrap(json), wrap(config), lowercase, &left),
                              weir_tokenizer_free));
  made.cut_from_ = left ? Side::left : Side::right;
  made.id_limit_ = weir_tokenizer_id_limit(made.library_.get());
  return made;
}

std::size_t Tokenizer::special_count(bool pair) const {
  return weir_tokenizer_special_count(library_.get(), pair);
}

bool Tokenizer::marks_subwords() const { return weir_tokenizer_marks_subwords(library_.get()); }

std::optional<std::int64_t> Tokenizer::id_of(std::string_view spelling) const {
  const std::int64_t id = weir_tokenizer_id_of(library_.get(), wrap(spelling));
  return id < 0 ? std::nullopt : std::optional(id);
}

Result<Pieces> Tokenizer::split_whole(std::string_view text) const {
  if (text.size() > kMaxBytesRead) {
    return invalid("it has {} bytes; the limit is {}", text.size(), kMaxBytesRead);
  }
  Pieces pieces;
  WEIR_LET(pieces.encoding_,
           own(weir_tokenizer_encode(library_.get(), wrap(text), false), weir_encoding_free));
  return pieces;
}

Result<Pieces> Tokenizer::split(std::string_view text, std::size_t wanted, Side cut_from,
                                std::size_t counted) const {
  const std::size_t enough = std::max(2 * wanted, counted) + kMarginTokens;
  const std::size_t most = std::max(kMaxBytesRead, wanted * kMaxBytesPerToken);
  Pieces pieces;
  for (std::size_t size = std::min(most, 8 * enough);; size = std::min(most, 4 * size)) {
    const std::string_view part = clip(text, size, cut_from);
    WEIR_LET(pieces.encoding_,
             own(weir_tokenizer_encode(library_.get(), wrap(part), false), weir_encoding_free));
    if (part.size() == text.size() || pieces.size() >= enough) return pieces;
    if (size < most) continue;
    if (pieces.size() >= wanted + kMarginTokens) return pieces;
    return invalid("it has {} bytes, and the {} that Weir reads of a text hold only {} tokens",
                   text.size(), most, pieces.size());
  }
}

Result<Sequence> Tokenizer::finish(const Pieces& first, const Pieces* second,
                                   std::size_t max_length, Side cut_from) const {
  const std::size_t room = max_length - std::min(max_length, special_count(second != nullptr));
  WEIR_LET(const auto encoding,
           own(weir_tokenizer_finish(library_.get(), first.encoding_.get(),
                                     second != nullptr ? second->encoding_.get() : nullptr, room,
                                     cut_from == Side::left),
               weir_encoding_free));
  Sequence sequence;
  for (std::size_t i = 0; i < weir_encoding_size(encoding.get()); ++i) {
    const WeirToken token = weir_encoding_token(encoding.get(), i);
    sequence.ids.push_back(token.id);
    sequence.type_ids.push_back(token.type_id);
    if (!token.special) sequence.text_end = i + 1;
  }
  return sequence;
}

Result<std::vector<Token>> Tokenizer::tokens(std::string_view text, bool special) const {
  WEIR_LET(const auto encoding,
           own(weir_tokenizer_encode(library_.get(), wrap(text), special), weir_encoding_free));
  std::vector<Token> tokens;
  for (std::size_t i = 0; i < weir_encoding_size(encoding.get()); ++i) {
    const WeirToken token = weir_encoding_token(encoding.get(), i);
    const std::string_view shown =
        token.special ? unwrap(token.piece)
                      : text.substr(std::min(token.start, text.size()), token.stop - token.start);
    tokens.push_back({token.id, std::string(shown), token.special, token.start, token.stop});
  }
  return tokens;
}

Status Tokenizer::check_ids(const TokenIds& ids) const {
  for (const std::int64_t id : ids) {
    if (id >= 0 && std::cmp_less(id, id_limit_)) continue;
    return invalid("{} is not one of the model's token ids, which are 0 to {}", id, id_limit_ - 1);
  }
  return {};
}

Result<std::string> Tokenizer::decode(const TokenIds& ids, bool special) const {
  WEIR_TRY(check_ids(ids));
  const std::vector<std::uint32_t> narrow(ids.begin(), ids.end());
  return take_string(weir_tokenizer_decode(library_.get(), narrow.data(), narrow.size(), special));
}

Result<std::string> Tokenizer::join(std::span<const std::string_view> spellings) const {
  const std::vector<WeirText> texts(std::from_range, spellings | std::views::transform(wrap));
  return take_string(weir_tokenizer_join(library_.get(), texts.data(), texts.size()));
}

}  // namespace weir

#include "weir/text/tokenizer.h"

#include <algorithm>

#include "weir/base/text.h"
#include "weir/text/shim/shim.h"

namespace weir {
namespace {

WeirText wrap(std::string_view text) { return {text.data(), text.size()}; }
std::string_view unwrap(WeirText text) { return {text.data, text.size}; }

template <typename T>
Result<std::shared_ptr<T>> own(T* made, void (*free)(T*)) {
  if (made == nullptr) return invalid("{}", unwrap(weir_tokenizers_error()));
  return std::shared_ptr<T>(made, free);
}

// About `size` bytes of `text`, in whole characters.
std::string_view clip(std::string_view text, std::size_t size, Side cut_from) {
  if (size >= text.size()) return text;
  std::size_t cut = cut_from == Side::right ? size : text.size() - size;
  while (cut > 0 && continues_character(text[cut])) --cut;
  return cut_from == Side::right ? text.substr(0, cut) : text.substr(cut);
}

}  // namespace

std::size_t Pieces::size() const { return weir_encoding_size(encoding_.get()); }

Result<Tokenizer> Tokenizer::parse(std::string_view json, bool lowercase) {
  Tokenizer made;
  WEIR_LET(made.library_, own(weir_tokenizer_parse(wrap(json), lowercase), weir_tokenizer_free));
  made.id_limit_ = weir_tokenizer_id_limit(made.library_.get());
  return made;
}

std::size_t Tokenizer::special_count(bool pair) const {
  return weir_tokenizer_special_count(library_.get(), pair);
}

Result<Pieces> Tokenizer::split(std::string_view text, std::size_t wanted, Side cut_from) const {
  // A clip changes the tokens of the word that it falls in, so it must fall far past those kept.
  const std::size_t enough = (2 * wanted) + 128;
  const std::size_t most = std::min(text.size(), wanted * kMaxBytesPerToken);
  Pieces pieces;
  for (std::size_t size = std::min(most, 8 * enough);; size = std::min(most, 4 * size)) {
    const WeirText part = wrap(clip(text, size, cut_from));
    WEIR_LET(pieces.encoding_,
             own(weir_tokenizer_encode(library_.get(), part, false), weir_encoding_free));
    if (size == most || pieces.size() >= enough) return pieces;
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

}  // namespace weir

#pragma once

#include <cstddef>
#include <cstdint>

// What lib.rs exports. A function that returns null has failed, and weir_tokenizers_error() says
// why. Tokenizers and encodings are immutable, so any threads may share them.
extern "C" {

struct WeirTokenizer;
struct WeirEncoding;

struct WeirText {
  const char* data;
  std::size_t size;
};

struct WeirToken {
  std::uint32_t id;
  std::uint32_t type_id;
  bool special;
  std::size_t start;  // In bytes of the text.
  std::size_t stop;
  WeirText piece;  // As the vocabulary spells it. Lives as long as the encoding.
};

// Valid until this thread's next call.
WeirText weir_tokenizers_error();

// Leaves out the file's own padding and truncation.
WeirTokenizer* weir_tokenizer_parse(WeirText json, bool lowercase);
void weir_tokenizer_free(WeirTokenizer* tokenizer);
std::size_t weir_tokenizer_id_limit(const WeirTokenizer* tokenizer);
std::size_t weir_tokenizer_special_count(const WeirTokenizer* tokenizer, bool pair);

WeirEncoding* weir_tokenizer_encode(const WeirTokenizer* tokenizer, WeirText text, bool special);

// Cuts one encoding, or a pair, to `room` tokens, and then adds the special ones.
WeirEncoding* weir_tokenizer_finish(const WeirTokenizer* tokenizer, const WeirEncoding* first,
                                    const WeirEncoding* second, std::size_t room, bool cut_left);

void weir_encoding_free(WeirEncoding* encoding);
std::size_t weir_encoding_size(const WeirEncoding* encoding);
WeirToken weir_encoding_token(const WeirEncoding* encoding, std::size_t index);
}

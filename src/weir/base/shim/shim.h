#pragma once

#include <cstddef>
#include <cstdint>

// What the Rust exports. A function that returns null has failed, and weir_tokenizers_error() says
// why. All that they make is immutable, so any threads may share it.
extern "C" {

struct WeirTokenizer;
struct WeirEncoding;
struct WeirTemplate;
struct WeirString;

struct WeirText {
  const char* data;
  std::size_t size;
};

struct WeirToken {
  std::uint32_t id;
  std::uint32_t type_id;
  std::uint32_t word;  // The tokens of one word share it.
  bool special;
  std::size_t start;  // In bytes of the text.
  std::size_t stop;
  WeirText piece;  // As the vocabulary spells it. Lives as long as the encoding.
};

// Valid until this thread's next call.
WeirText weir_tokenizers_error();

// The Encoding Standard's "decode", with UTF-8 as the default. Never null.
WeirString* weir_decode_text(WeirText bytes);

WeirString* weir_lowercase(WeirText text);  // Never null.

// A tokenizer.json that has only the model, from vocab.txt or from vocab.json and merges.txt.
WeirString* weir_define_word_pieces(WeirText vocabulary, WeirText config);
WeirString* weir_define_byte_pairs(WeirText vocabulary, WeirText merges);

// Leaves out the file's own padding and truncation, but tells which end that cuts. `config` is the
// JSON that config.rs reads.
WeirTokenizer* weir_tokenizer_parse(WeirText json, WeirText config, bool lowercase,
                                    bool* cuts_left);
void weir_tokenizer_free(WeirTokenizer* tokenizer);
std::size_t weir_tokenizer_id_limit(const WeirTokenizer* tokenizer);
std::size_t weir_tokenizer_special_count(const WeirTokenizer* tokenizer, bool pair);

// Whether a token that goes on with a word is spelt so, as WordPiece's are with "##".
bool weir_tokenizer_marks_subwords(const WeirTokenizer* tokenizer);
std::int64_t weir_tokenizer_id_of(const WeirTokenizer* tokenizer, WeirText piece);  // Or -1.

// The text of some ids, or of some pieces as the vocabulary spells them.
WeirString* weir_tokenizer_decode(const WeirTokenizer* tokenizer, const std::uint32_t* ids,
                                  std::size_t count, bool special);
WeirString* weir_tokenizer_join(const WeirTokenizer* tokenizer, const WeirText* pieces,
                                std::size_t count);

WeirEncoding* weir_tokenizer_encode(const WeirTokenizer* tokenizer, WeirText text, bool special);

// Cuts one encoding, or a pair, to `room` tokens, and then adds the special ones. Only the ids and
// the type ids of the result, and which are special, mean anything.
WeirEncoding* weir_tokenizer_finish(const WeirTokenizer* tokenizer, const WeirEncoding* first,
                                    const WeirEncoding* second, std::size_t room, bool cut_left);

// Only the ids of [begin, end). Never null.
WeirEncoding* weir_encoding_slice(const WeirEncoding* encoding, std::size_t begin, std::size_t end);
void weir_encoding_free(WeirEncoding* encoding);
std::size_t weir_encoding_size(const WeirEncoding* encoding);
WeirToken weir_encoding_token(const WeirEncoding* encoding, std::size_t index);

// `variables` is a JSON object, and `messages` a JSON array.
WeirTemplate* weir_template_parse(WeirText source, WeirText variables);
void weir_template_free(WeirTemplate* chat);
WeirString* weir_template_render(const WeirTemplate* chat, WeirText messages);

WeirText weir_string_text(const WeirString* string);
void weir_string_free(WeirString* string);
}

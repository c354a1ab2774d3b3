#pragma once

#include <cstddef>
#include <memory>
#include <string_view>
#include <vector>

#include "weir/base/error.h"
#include "weir/tasks/text/request.h"

struct WeirEncoding;
struct WeirTokenizer;

namespace weir {

// What a model takes for one text, or for a pair.
struct Sequence {
  TokenIds ids;
  TokenIds type_ids;
};

// The tokens of a text, before it is cut to length and given its special tokens.
class Pieces {
 public:
  [[nodiscard]] std::size_t size() const;
  [[nodiscard]] TokenIds ids() const;

 private:
  friend class Tokenizer;
  std::shared_ptr<WeirEncoding> encoding_;
};

// A tokenizer.json, without its padding and truncation. Thread-safe.
class Tokenizer {
 public:
  // The most of a text that split() reads is the greater of these.
  static constexpr std::size_t kMaxBytesRead = 1 << 20;
  static constexpr std::size_t kMaxBytesPerToken = 256;  // For each token that is wanted.

  static constexpr std::size_t kAll = 1UZ << 40;  // More tokens than any text has.

  // `config` is TextConfig::tokenizer_config.
  static Result<Tokenizer> parse(std::string_view json, bool lowercase,
                                 std::string_view config = "{}");

  [[nodiscard]] std::size_t id_limit() const { return id_limit_; }  // One more than the highest id.
  [[nodiscard]] std::size_t special_count(bool pair) const;
  [[nodiscard]] Side cut_from() const { return cut_from_; }  // As the file's truncation has it.

  // The pieces of `text`. Of a long one it reads only enough to find well over `wanted` of them,
  // and over `counted` if it may, at the end that a cut from `cut_from` keeps. It fails rather than
  // leave out any that are wanted.
  [[nodiscard]] Result<Pieces> split(std::string_view text, std::size_t wanted, Side cut_from,
                                     std::size_t counted = 0) const;

  // At most `max_length` tokens, the special ones among them. A pair loses from its longer text.
  [[nodiscard]] Result<Sequence> finish(const Pieces& first, const Pieces* second,
                                        std::size_t max_length, Side cut_from) const;

  // All of the tokens, with where each lies in `text`.
  [[nodiscard]] Result<std::vector<Token>> tokens(std::string_view text, bool special) const;

 private:
  std::shared_ptr<WeirTokenizer> library_;
  std::size_t id_limit_ = 0;
  Side cut_from_ = Side::right;
};

}  // namespace weir

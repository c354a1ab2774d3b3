#pragma once

#include <cstddef>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "weir/base/error.h"
#include "weir/tasks/reply.h"
#include "weir/tasks/request.h"

struct WeirEncoding;
struct WeirTokenizer;

namespace weir {

// What a model takes for one text, or for a pair.
struct Sequence {
  TokenIds ids;
  TokenIds type_ids;
  std::size_t text_end = 0;  // Only special tokens lie from here on.
};

// One of Pieces, which must outlive it.
struct Piece {
  std::int64_t id;
  std::string_view spelling;  // As the vocabulary has it.
  std::size_t start;          // In bytes of the text.
  std::size_t stop;
  std::uint32_t word;  // The pieces of one word share it.
};

// The tokens of a text, before it is cut to length and given its special tokens.
class Pieces {
 public:
  [[nodiscard]] std::size_t size() const;
  [[nodiscard]] TokenIds ids() const;
  [[nodiscard]] Piece operator[](std::size_t index) const;
  [[nodiscard]] Pieces slice(std::size_t begin, std::size_t end) const;  // It has only their ids.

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

  [[nodiscard]] bool marks_subwords() const;  // As WordPiece does, with "##".
  [[nodiscard]] std::optional<std::int64_t> id_of(std::string_view spelling) const;

  // The pieces of `text`. Of a long one it reads only enough to find well over `wanted` of them,
  // and over `counted` if it may, at the end that a cut from `cut_from` keeps. It fails rather than
  // leave out any that are wanted.
  [[nodiscard]] Result<Pieces> split(std::string_view text, std::size_t wanted, Side cut_from,
                                     std::size_t counted = 0) const;

  // All of them, or a failure if it has more than kMaxBytesRead.
  [[nodiscard]] Result<Pieces> split_whole(std::string_view text) const;

  // At most `max_length` tokens, the special ones among them. A pair loses from its longer text.
  [[nodiscard]] Result<Sequence> finish(const Pieces& first, const Pieces* second,
                                        std::size_t max_length, Side cut_from) const;

  // All of the tokens, with where each lies in `text`.
  [[nodiscard]] Result<std::vector<Token>> tokens(std::string_view text, bool special) const;

  // Fails on an id that the tokenizer does not have.
  [[nodiscard]] Status check_ids(const TokenIds& ids) const;

  // The text of some ids, with or without the special ones, or of some pieces' spellings.
  [[nodiscard]] Result<std::string> decode(const TokenIds& ids, bool special) const;
  [[nodiscard]] Result<std::string> join(std::span<const std::string_view> spellings) const;

 private:
  std::shared_ptr<WeirTokenizer> library_;
  std::size_t id_limit_ = 0;
  Side cut_from_ = Side::right;
};

}  // namespace weir

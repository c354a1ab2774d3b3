#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "weir/server/service.h"

// The requests of OpenAI's embeddings API and of text-embeddings-inference.
namespace weir::http {

inline constexpr std::size_t kMaxTexts = 2048;  // In one request, as at OpenAI.

struct TextFormat {
  enum class Style : std::uint8_t {
    openai_floats,
    openai_base64,
    vectors,
    ranks,
    labels,       // Of the request's one text.
    label_lists,  // Of each of its texts.
  };

  Style style;
  std::vector<std::string> texts;  // To return with their ranks, if any are.
  std::size_t top_n = kMaxTexts;
};

struct TextCall {
  TextModelName model;
  TextRequest request;
  TextFormat format;
  Request options;
};

struct TokenizeCall {
  TextModelName model;
  TokenizeRequest request;
  Request options;
};

// Each body must have been allocated with kBodySlack to spare.
Result<TextCall> decode_openai(const std::string& body);
Result<TextCall> decode_embed(const std::string& body);
Result<TextCall> decode_rerank(const std::string& body);
Result<TextCall> decode_predict(const std::string& body);
Result<TokenizeCall> decode_tokenize(const std::string& body);

}  // namespace weir::http

#pragma once

#include <functional>
#include <string>

#include "families.h"

// The layers of a language model, which Qwen3 and Gemma 3 share, run once over a whole text.
namespace weir::encoder {

struct DecoderSizes {
  std::size_t vocabulary;
  std::size_t width;
  std::size_t inner_width;
  std::size_t layers;
  std::size_t heads;
  std::size_t key_heads;
  std::size_t depth;
  std::size_t positions;

  // The same, with whatever the config gives in place of these.
  [[nodiscard]] DecoderSizes or_as_in(const Source& source) const;
};

struct DecoderStyle {
  NormSpec::Kind norm;
  bool norms_results = false;  // Each sublayer's result has a norm too.
  std::string activation;
  // Says how one layer's attention sees, and rotates.
  std::function<void(std::size_t layer, AttentionSpec&)> finish_attention;
};

Architecture decoder(const Source& source, const DecoderSizes& sizes, const DecoderStyle& style);

}  // namespace weir::encoder

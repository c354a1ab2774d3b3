#pragma once

#include <string>

#include "families.h"

// The layers of BERT, each half of which ends in a norm. Its descendants only rename them.
namespace weir::encoder {

struct LayerNames {
  const char* embeddings_norm = "embeddings.LayerNorm";
  const char* layers = "encoder.layer";
  const char* query = "attention.self.query";
  const char* key = "attention.self.key";  // Null if `query` is all three.
  const char* value = "attention.self.value";
  const char* attention = "attention.self.context";
  const char* attention_out = "attention.output.dense";
  const char* attention_residual = "attention.output.residual";
  const char* attention_norm = "attention.output.LayerNorm";
  const char* up = "intermediate.dense";
  const char* activation = "intermediate.intermediate_act_fn";
  const char* down = "output.dense";
  const char* residual = "output.residual";
  const char* norm = "output.LayerNorm";
  const char* position_type = "absolute";
};

struct LayerSizes {
  std::size_t vocabulary;
  std::size_t width;
  std::size_t inner_width;
  std::size_t layers;
  std::size_t heads;
  std::string activation;
  double epsilon;

  // By BERT's keys.
  static LayerSizes read(const Source& source, std::size_t usual_vocabulary);
};

// With tables of words and positions, and a head if it classifies tokens.
Architecture post_norm_encoder(const Source& source, const LayerSizes& sizes,
                               const LayerNames& names = {});

// If the config has any, or else the `usual` number is not 0.
void add_token_types(const Source& source, std::size_t usual, Architecture& model);

// For a model that rotates its queries and keys, and has no table of positions.
void rotate_instead(RotarySpec rotary, Architecture& model);

// BERT's heads, which classify a text and predict masked words.
HeadSpec bert_head(const Source& source, std::size_t width);
HeadSpec bert_words(const Source& source, const Architecture& model);

// RoBERTa's ways, which MPNet shares.
void count_positions_from(std::size_t padding_id, const Source& source, Architecture& model);
HeadSpec roberta_head(const Source& source, std::size_t width);
HeadSpec roberta_words(const Source& source, const Architecture& model);

}  // namespace weir::encoder

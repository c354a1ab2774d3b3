#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <string_view>

// The engine's arithmetic, once for each instruction set. No kernel allocates, blocks or throws.
//
// What a kernel makes of a row never depends on the other rows that it is given, nor on how many
// there are. That is what gives a text the same bits in any batch.
namespace weir::encoder {

// How the two sides of a product are stored. Each packs neighbouring terms into 4-byte words.
enum class Format : std::uint8_t {
  fp32,
  bf16,
  int16,
  int8,
  // Without VNNI, bytes are multiplied into 16-bit sums. Each 8 weights have a scale of their own,
  // chosen so that no input can overflow their sum, which is then widened only once.
  int8_grouped,
};

constexpr bool is_integer(Format format) { return format >= Format::int16; }

constexpr std::size_t round_up(std::size_t size, std::size_t multiple) {
  return (size + multiple - 1) / multiple * multiple;
}

// Except in FP32, a row of terms is padded with zeros to a multiple of this.
inline constexpr std::size_t kDepthMultiple = 128;
// A product writes whole panels of columns, and none is wider than this.
inline constexpr std::size_t kWidestPanel = 64;
// It may read, and ignore, this many rows past the last.
inline constexpr std::size_t kRowsOverread = 32;

struct Rows {
  float* data;
  std::size_t stride;

  float* operator[](std::size_t row) const { return data + (row * stride); }
  [[nodiscard]] Rows from(std::size_t row, std::size_t column = 0) const {
    return {(*this)[row] + column, stride};
  }
};

// The left side of a product, a row for each token.
struct Operand {
  const std::byte* data;
  std::size_t stride;   // In bytes.
  const float* scales;  // For integers: of each row.
};

// The right side. A panel holds Kernels::panel columns, as `words` lines of a word from each.
struct Panels {
  Format format;
  std::size_t words;
  const std::uint32_t* data;
  const float* bias;
  const float* scales;          // For integers: of each column.
  const std::int32_t* offsets;  // For integers: what an operand of zeros would sum to.
};

// out = operand * weights + bias, for some of the panels.
struct Product {
  Operand operand;
  std::size_t rows;
  Panels weights;
  std::size_t first_panel;
  std::size_t end_panel;
  Rows out;
  bool accumulate;  // Add to what `out` holds.
};

struct NormWeights {
  const float* scale;
  const float* bias;
  float epsilon;
  bool centres = true;  // If not, it is an RMS norm.
};

// The activations that have vector code.
enum class Curve : std::uint8_t {
  gelu,
  gelu_coarse,  // Within 2e-4, which is well below a step of int8.
  gelu_tanh,
  quick_gelu,
  silu,
  relu,
};

// Distances past this, either way, have the relative bias of this one.
inline constexpr std::int32_t kBiasReach = 128;

// One head of one text, for at most Kernels::panel of its queries.
struct AttentionBlock {
  Rows queries;  // Replaced by their results.
  Rows keys;
  Rows values;
  std::size_t depth;
  float scale;  // Of the scores.
  // Where in the text each lies. The keys' places rise.
  std::span<const std::int32_t> query_places;
  std::span<const std::int32_t> key_places;
  std::int32_t window;  // A query sees keys up to this far away. Negative for all of them.
  bool causal;          // It sees none that come after it.
  const float* bias;    // Null, or to be indexed by a key's place less a query's.
  const float* added;   // Null, or to add before scaling: kWidestPanel queries' for each key.
  float* scratch;       // Of attention_scratch(depth) floats.
};

inline constexpr std::size_t kKeysAtOnce = 48;
constexpr std::size_t attention_scratch(std::size_t depth) {
  return ((2 * depth) + kKeysAtOnce) * kWidestPanel;
}

struct Kernels {
  std::string_view name;
  std::size_t panel;  // In columns.
  Format half;        // The fastest 16-bit format here.
  Format int8;

  void (*multiply)(const Product& product);
  void (*attend)(const AttentionBlock& block);

  // The rest work on one row, and `out` may be `row`.
  void (*normalize)(const float* row, std::size_t width, const NormWeights& norm, float* out);
  void (*activate)(Curve curve, const float* row, std::size_t width, float* out);
  void (*add)(const float* row, const float* other, std::size_t width, float* out);
  void (*scale)(const float* row, const float* factors, std::size_t width, float* out);
  // Turns each pair (i, i + half) by its angle, given as `half` cosines and then the sines.
  void (*rotate)(float* row, std::size_t half, const float* angles);

  // Scales each channel, pads the row, and mixes each 16 channels by a Hadamard matrix, which
  // spreads what is left of an outlier over all of them. A dot product of two such rows is 16 times
  // that of the scaled ones.
  void (*smooth)(const float* row, const float* factors, std::size_t width, float* out);
  // Stores a row as an operand, and returns its scale. For integers it must have been smoothed.
  float (*convert)(Format format, const float* row, std::size_t width, std::byte* out);
};

// Those that this CPU can run, the fastest first.
std::span<const Kernels> supported_kernels();

}  // namespace weir::encoder

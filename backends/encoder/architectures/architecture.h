#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "weir/tensor/shape.h"

// An encoder as plain data: its layers, and the modules of the checkpoint that hold their weights.
// A step that is no module of PyTorch's is named as if it were a child of the one that does it.
namespace weir::encoder {

template <typename... Sizes>
Shape shape_of(Sizes... sizes) {
  return {static_cast<std::int64_t>(sizes)...};
}

struct WeightSpec {
  std::string name;
  Shape shape;
};

struct TableSpec {
  std::string module;
  std::size_t rows;
  float scale = 1;
};

struct NormSpec {
  enum class Kind : std::uint8_t {
    layer,
    rms,
    rms_plus_one,  // Its weights are stored less 1.
    scale,         // It only multiplies each channel: DINOv2's LayerScale.
  };

  std::string module;
  double epsilon;
  bool bias = true;
  Kind kind = Kind::layer;

  [[nodiscard]] std::string weight() const {
    return module + (kind == Kind::scale ? ".lambda1" : ".weight");
  }
};

// Several modules that read the same input run as one product, their outputs side by side.
struct LinearSpec {
  // For one module whose weights are tied to another's, or are those of a convolution.
  struct Stored {
    WeightSpec weight;
    std::string bias;
    std::vector<std::size_t> rows;  // If any are given, only these are used.
  };

  std::vector<std::string> modules;
  std::size_t inputs;
  std::size_t outputs;  // Of each module.
  bool bias = true;
  std::optional<std::size_t> later_outputs;  // Of each after the first, if they differ.
  std::optional<Stored> stored;

  [[nodiscard]] std::size_t outputs_of(std::size_t i) const {
    return i == 0 ? outputs : later_outputs.value_or(outputs);
  }
  // The column at which a module's outputs start.
  [[nodiscard]] std::size_t start_of(std::size_t i) const {
    return i == 0 ? 0 : outputs + ((i - 1) * outputs_of(1));
  }
  [[nodiscard]] std::size_t width() const { return start_of(modules.size()); }
  [[nodiscard]] WeightSpec weight_of(std::size_t i) const {
    return stored ? stored->weight
                  : WeightSpec{modules[i] + ".weight", shape_of(outputs_of(i), inputs)};
  }
  [[nodiscard]] std::string bias_of(std::size_t i) const {
    return stored ? stored->bias : modules[i] + ".bias";
  }
};

struct WordsSpec {
  std::string sum;  // The name of the step that adds the tables' rows up.
  TableSpec words;
  std::optional<TableSpec> token_types;
  std::optional<TableSpec> positions;
  // If set, positions count the tokens other than this one, from one past its id.
  std::optional<std::int64_t> padding_id;
};

inline constexpr std::size_t kColours = 3;

// An image is a class token, and then a token for each square patch.
struct PatchesSpec {
  std::string module;
  std::size_t height;  // These three are in pixels.
  std::size_t width;
  std::size_t patch;
  LinearSpec projection;
  WeightSpec class_token;
  WeightSpec positions;  // If they are for another number of patches, they are interpolated.
  std::optional<NormSpec> norm;

  [[nodiscard]] std::size_t count() const { return (height / patch) * (width / patch); }
  [[nodiscard]] std::size_t values() const { return kColours * height * width; }
};

struct ActivationSpec {
  // With a gate, it applies to that half of a row, and multiplies the result by the other half.
  enum class Gate : std::uint8_t { none, first, second };

  std::string module;
  std::string function;  // As config.json names it.
  Gate gate = Gate::none;

  [[nodiscard]] std::string step() const { return gate == Gate::none ? module : module + "_gated"; }
};

struct RotarySpec {
  double base;
  double divisor = 1;  // Of every frequency.

  auto operator<=>(const RotarySpec&) const = default;
};

// DeBERTa's. Each distance has a key that the queries meet, and a query that the keys meet.
struct DistancesSpec {
  TableSpec table;
  std::optional<NormSpec> norm;
  std::optional<LinearSpec> keys;
  std::optional<LinearSpec> queries;
  // If set, far distances share rows, on a logarithmic scale that ends at this one.
  std::optional<std::size_t> log_reach;
  std::size_t longest;  // Of the texts.
};

// It reads queries, keys and values side by side.
struct AttentionSpec {
  std::string name;
  std::size_t heads;
  std::size_t depth;                     // Of a head.
  std::optional<std::size_t> key_heads;  // If several heads share their keys and values.
  std::optional<double> scale;           // Of the scores, if that is not 1 / sqrt(depth).
  bool causal = false;                   // A token sees none that come after it.
  std::optional<std::size_t> window;     // How far a token sees.
  std::optional<NormSpec> query_norm;    // These two are of each head, before it is rotated.
  std::optional<NormSpec> key_norm;
  std::optional<RotarySpec> rotary;
  std::optional<DistancesSpec> distances;
};

// DeBERTa-v2's: states = norm(states) + activation(taps(input_norm(embeddings))). The product reads
// the embeddings of a token and its neighbours.
struct ConvolutionSpec {
  NormSpec norm;
  NormSpec input_norm;
  LinearSpec taps;
  ActivationSpec activation;
};

// states += out_norm(out(mix(in(norm(states)))))
struct SublayerSpec {
  std::optional<ConvolutionSpec> before;
  NormSpec norm;
  // The norm's result replaces the states, as it does where each layer ends in a norm. So BERT's
  // first sublayer has the norm of the embeddings, and its final norm is that of the last layer.
  bool norm_replaces = true;
  LinearSpec in;
  std::variant<AttentionSpec, ActivationSpec> mix;
  LinearSpec out;
  std::optional<NormSpec> out_norm;
  std::string residual;  // The name of the addition.

  // The step whose result `out` reads.
  [[nodiscard]] std::string mix_step() const {
    const auto* attention = std::get_if<AttentionSpec>(&mix);
    return attention != nullptr ? attention->name : std::get<ActivationSpec>(mix).step();
  }
};

// Which of a sample's states something is made from. The first four are the interface's.
enum class Pool : std::uint8_t {
  each_token,
  picked,  // See Pick.
  last,
  mean,
  first_and_mean,  // The first token's, and beside them the mean of the others'.
};

// Which one token of a text stands for all of it.
struct Pick {
  enum class Rule : std::uint8_t { first, last_other_than_id, first_with_id, highest_id };

  Rule rule = Rule::first;
  std::optional<std::int64_t> id;
};

// output = classifier(norm(activation(dense(pool(states))))), with or without the middle.
struct HeadSpec {
  struct Hidden {
    LinearSpec dense;
    ActivationSpec activation;
    std::optional<NormSpec> norm;
  };

  Pool pool;
  std::optional<Hidden> hidden;
  LinearSpec classifier;
  std::string output = "logits";
  bool highest = false;  // Of each token's results, only each column's highest in a text is kept.
};

struct Architecture {
  std::size_t width;
  std::size_t max_length;          // Every image has just so many tokens.
  bool takes_token_types = false;  // Otherwise every token is of type 0.
  std::variant<WordsSpec, PatchesSpec> embeddings;
  std::optional<TableSpec> relative_bias;  // By T5's buckets of distance, for each head.
  std::vector<SublayerSpec> sublayers;
  NormSpec final_norm;
  Pick pick;
  std::optional<HeadSpec> head;

  // The first two are for a model of text. The third is null for one.
  [[nodiscard]] WordsSpec& words() { return std::get<WordsSpec>(embeddings); }
  [[nodiscard]] const WordsSpec& words() const { return std::get<WordsSpec>(embeddings); }
  [[nodiscard]] const PatchesSpec* patches() const { return std::get_if<PatchesSpec>(&embeddings); }
};

}  // namespace weir::encoder

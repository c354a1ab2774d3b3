#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <variant>
#include <vector>

// An encoder as plain data: its layers, and the modules of the checkpoint that hold their weights.
// A step that is no module of PyTorch's is named as if it were a child of the one that does it.
namespace weir::encoder {

struct TableSpec {
  std::string module;
  std::size_t rows;
};

struct EmbeddingSpec {
  std::string sum;  // The name of the step that adds them up.
  TableSpec words;
  std::optional<TableSpec> token_types;
  std::optional<TableSpec> positions;
  // If set, positions count the tokens other than this one, from one past its id.
  std::optional<std::int64_t> padding_id;
};

struct NormSpec {
  std::string module;
  double epsilon;
  bool bias = true;
};

// Several modules that read the same input run as one product, their outputs side by side.
struct LinearSpec {
  std::vector<std::string> modules;
  std::size_t inputs;
  std::size_t outputs;  // Of each module.
  bool bias = true;

  [[nodiscard]] std::size_t width() const { return modules.size() * outputs; }
};

struct ActivationSpec {
  std::string module;
  std::string function;  // As config.json names it.
  bool gated = false;  // It applies to the first half of a row, and multiplies that by the second.

  [[nodiscard]] std::string step() const { return gated ? module + "_gated" : module; }
};

// It reads queries, keys and values side by side.
struct AttentionSpec {
  std::string name;
  std::size_t heads;
  std::optional<std::size_t> window;  // How far a token sees, each way.
  std::optional<double> rotary_base;
};

// states += out(mix(in(norm(states))))
struct SublayerSpec {
  NormSpec norm;
  // The norm's result replaces the states, as it does where each layer ends in a norm. So BERT's
  // first sublayer has the norm of the embeddings, and its final norm is that of the last layer.
  bool norm_replaces = true;
  LinearSpec in;
  std::variant<AttentionSpec, ActivationSpec> mix;
  LinearSpec out;
  std::string residual;  // The name of the addition.

  // The step whose result `out` reads.
  [[nodiscard]] std::string mix_step() const {
    const auto* attention = std::get_if<AttentionSpec>(&mix);
    return attention != nullptr ? attention->name : std::get<ActivationSpec>(mix).step();
  }
};

// Which of a text's states something is made from.
enum class Pool : std::uint8_t { each_token, first, last, mean };

// logits = classifier(norm(activation(dense(pool(states))))), with or without the middle.
struct HeadSpec {
  struct Hidden {
    LinearSpec dense;
    ActivationSpec activation;
    std::optional<NormSpec> norm;
  };

  Pool pool;
  std::optional<Hidden> hidden;
  LinearSpec classifier;
};

struct Architecture {
  std::size_t width;
  std::size_t max_length;
  bool takes_token_types = false;  // Otherwise every token is of type 0.
  EmbeddingSpec embeddings;
  std::optional<TableSpec> relative_bias;  // By T5's buckets of distance, for each head.
  std::vector<SublayerSpec> sublayers;
  NormSpec final_norm;
  std::optional<HeadSpec> head;
};

}  // namespace weir::encoder

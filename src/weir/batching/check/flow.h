#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <unordered_set>

#include "weir/backend/graph.h"

// Where the values of a model's inputs go.
namespace weir {

using ValueSet = std::unordered_set<std::string>;

enum class Through : std::uint8_t {
  copies,    // Only operators that move or cast values without changing them.
  values,    // Any computation on the values.
  anything,  // Computations on their shapes too.
};

// `sources`, and every value computed from them.
ValueSet reach(const Graph& graph, ValueSet sources, Through through);

// What limits the values that an input can safely be given.
struct InputUse {
  std::optional<std::int64_t> table_rows;  // It indexes tables, the smallest of this many rows.
  bool steers = false;   // It sets a size or a trip count, so a large value could run for ever.
  bool divides = false;  // It leads to an integer divisor, which must not be zero.
};

InputUse find_use(const Graph& graph, const TensorSpec& spec);

// The rows of the smallest table that every value of `input` indexes in every run, if there is one.
std::optional<std::int64_t> find_vocabulary(const Graph& graph, const std::string& input);

// find_use() with no graph to read, from the input's name and type.
InputUse guess_use(const TensorSpec& input);

// Whether `node` does, or a request can make it.
bool draws_random_numbers(const Graph& graph, const Node& node);

// The first such node, or null.
const Node* find_random_node(const Graph& graph);

// Whether it has a ReduceMax or ReduceMin. In ONNX Runtime, whether those pass a NaN on depends on
// the size of the batch.
bool takes_extremes(const Graph& graph);

}  // namespace weir

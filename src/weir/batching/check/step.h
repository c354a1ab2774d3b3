#pragma once

#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "weir/batching/check/traced.h"

namespace weir::trace {

// One pass through a graph.
struct Pass {
  const Graph* graph;
  bool padding = false;  // The followed axis is a padded one, not the batch's.
  Sizes counts;          // Its sizes: one, or more in a packed model.
  Sizes lengths;         // The sizes of the inputs' variable axes, in the order of Lengths.
  std::unordered_map<std::string, Traced> values;
  std::map<std::size_t, std::int64_t> positions;  // By length: the most that a table has rows for.
  bool on_trust = false;  // An operator was passed only because a declared padding feeds it.
  bool by_score = false;  // One was passed because a mask puts its padding far from real values.
  double mask_depth = kInfinity;  // How far the mildest mask does.

  // A constant is read at its first use. A name that nothing defines has a fault.
  const Traced& value(const std::string& name);
};

// A node, as its operator's rule sees it. It fails closed: an input that the rule doesn't read
// must be steady, and an output that it doesn't give has a fault.
class Step {
 public:
  Step(Pass& in, const Node& at);

  Pass& pass;
  const Node& node;

  [[nodiscard]] bool has(std::size_t input) const;

  // An input whose values reach the outputs, as does its fault.
  const Traced& data(std::size_t input);

  // An input of which only the shape, the content or the ramp is used.
  const Traced& look(std::size_t input);

  // The elements of a short list. Those that a request gives become symbols.
  Sizes sizes(std::size_t input);

  // Constant integers, which older opsets give as attribute `key` and newer ones as `input`.
  std::optional<Integers> list(std::string_view key, std::size_t input = SIZE_MAX);

  // Attribute `axis`, counted from the front of the first input.
  std::size_t axis(std::int64_t otherwise);

  // A new axis, along which the values don't change.
  [[nodiscard]] Dim spread(const Size& size) const;

  // An axis of an output, whose size has nothing to do with the followed axis.
  [[nodiscard]] Dim unrelated(std::size_t axis, std::size_t output = 0) const;

  // Requires that `dim` is not the followed axis, or else that its padding is `neutral`.
  void cross(const Dim& dim, bool neutral, std::string_view action = kWorksAcross);

  // Whether a mask has put the padding of `dim` out of reach. See Dim::masked_out.
  bool hidden(const Dim& dim, double sign = 1);

  void inherit(const Traced& operand);
  void give(Traced value, std::size_t output = 0);
  void give(Dims dims, std::size_t output = 0) { give(Traced{std::move(dims)}, output); }

  // Runs `rule`, if there is one, and puts the node's outputs in the pass.
  void apply(void (*rule)(Step&));

 private:
  enum class Use : std::uint8_t { none, look, data };

  [[nodiscard]] Traced finished(Traced value) const;
  [[nodiscard]] Traced refused(std::size_t output, std::string_view action) const;

  std::vector<const Traced*> inputs_;  // Null for one that is left out.
  std::vector<Use> uses_;
  std::vector<std::optional<Traced>> outputs_;
  std::optional<Fault> inherited_;
  bool declared_ = false;
};

}  // namespace weir::trace

#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "weir/base/error.h"
#include "weir/tensor/decode.h"
#include "weir/tensor/statistics/summary.h"

namespace weir {

// One level of where an operator lies: a node, a module, a branch or an iteration.
struct Step {
  std::int64_t id;  // Its position among its siblings.
  std::string name;
  std::string type;  // Empty for a level that is not an operator.
};

// The name of a level that is one time round a loop. Its id counts from 0.
inline constexpr std::string_view kIteration = "iteration";

// The ways to a tensor in a GPU's memory.
struct OnDevice {
  std::function<Result<Summary>()> summarize;  // Without copying it.
  std::function<Result<Tensor>()> fetch;
};

struct Operand {
  std::string name;  // Of the tensor in the graph. It may be empty.
  Tensor array;
  bool constant = false;           // It is the same in every execution, as a weight is.
  std::optional<OnDevice> device;  // If set, the bytes of `array` must not be read.
};

// An operator that has just run. Whatever ran inside it has been reported before it.
struct Operator {
  std::vector<Step> path;  // From the outermost level to the operator itself.
  std::string type;
  std::string parameters = "{}";  // A JSON object.
  std::vector<Operand> inputs;
  std::vector<Operand> outputs;
  bool kernel = false;  // It is what the runtime made of the graph, not a part of it as written.
};

}  // namespace weir

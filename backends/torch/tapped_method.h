#pragma once

#include <torch/csrc/jit/api/module.h>
#include <torch/csrc/jit/runtime/interpreter.h>
#include <weir/backend.h>

#include <deque>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "inline_calls.h"

namespace weir::libtorch {

// An operator that has a tap: what can be told of it without running.
struct TappedOperator {
  struct Level {
    std::int64_t id;
    std::string name;
    std::string type;
  };
  struct Operand {
    std::string name;
    bool constant;
  };

  const WeirTap* sink;
  std::vector<Level> path;
  std::string parameters;
  std::vector<Operand> operands;  // Its inputs, and then its outputs.
  std::size_t input_count = 0;

  // `values` are the operands, and then the iteration of each loop on the path.
  void report(c10::ArrayRef<c10::IValue> values) const;
};

// A module's forward(), with a tap after each operator that makes a tensor. For one thread at a
// time.
class TappedMethod {
 public:
  TappedMethod(const jit::Module& module, const WeirTap& sink);

  c10::IValue run(jit::Stack arguments);

 private:
  // Where a block lies, and the counter of each loop around it.
  struct Place {
    std::vector<TappedOperator::Level> path;
    std::vector<jit::Value*> counters;
  };

  void add_taps(jit::Block& block, const Place& place);
  void add_tap(jit::Node& node, const Place& place);

  jit::Module module_;
  WeirTap sink_;
  Scopes scopes_;
  std::map<std::string, int> times_named_;
  std::deque<TappedOperator> operators_;
  std::unique_ptr<jit::Code> code_;
};

}  // namespace weir::libtorch

#pragma once

#include <ATen/core/ivalue.h>
#include <weir/backend.h>

#include <deque>
#include <span>
#include <string>
#include <vector>

#include "tensors.h"

namespace weir::libtorch {

// The tensors of an operator as a tap is given them. Those on a GPU stay there.
class Operands {
 public:
  // Adds a tensor, or each of a list. Passes over anything else, and sparse or quantized tensors.
  void add(const std::string& name, const c10::IValue& value, bool constant);

  [[nodiscard]] std::span<const WeirOperand> all() const { return operands_; }

 private:
  std::deque<std::string> names_;
  std::deque<at::Tensor> tensors_;
  backend::TensorList views_;
  std::vector<WeirOperand> operands_;
};

}  // namespace weir::libtorch

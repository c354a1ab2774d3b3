#pragma once

#include <weir/backend.h>

#include <cstddef>

#include "program.h"

namespace weir::libtorch {

// Takes one execution at a time from the host's memory to a program's device, and back.
class Executor {
 public:
  virtual ~Executor() = default;

  // Blocks, and leaves the inputs as they were. The outputs are contiguous, and the caller's own.
  virtual Outputs run(const Tensors& inputs) = 0;

  // As WeirBackend's.
  virtual WeirBuffer allocate(std::size_t) { return {}; }
};

}  // namespace weir::libtorch

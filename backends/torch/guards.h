#pragma once

#include <cstdint>
#include <limits>
#include <map>
#include <string>
#include <vector>

#include "names.h"
#include "tensors.h"

namespace weir::libtorch {

// What a compiled package assumes of its inputs. Given anything else it reads past their ends.
// PyTorch can check that itself, but then refuses a size of 1, and so every lone request.
class Guards {
 public:
  // From those checks, in the source that the package keeps of its wrapper.
  explicit Guards(const std::string& wrapper);

  // Throws unless the package takes them. Both are in the package's order.
  void check(const Tensors& inputs, const Names& names) const;

 private:
  struct Range {
    std::int64_t least = 0;
    std::int64_t most = std::numeric_limits<std::int64_t>::max();
  };
  struct Input {
    std::string type;  // As at::toString() spells it.
    std::map<std::int64_t, Range> axes;
    Names symbols;  // An expression for the size of each axis, if the package gives them.
  };

  std::map<std::size_t, Input> inputs_;
};

}  // namespace weir::libtorch

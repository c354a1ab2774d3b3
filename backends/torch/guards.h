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

  // One of the package's inputs: as declared, where a size may be WEIR_UNKNOWN, or as it has come.
  struct Given {
    const std::string& name;
    at::ScalarType type;
    at::IntArrayRef shape;
  };

  // Throws unless the package takes them. They are in its order.
  void check(const std::vector<Given>& inputs) const;

 private:
  struct Range {
    std::int64_t least = 0;
    std::int64_t most = std::numeric_limits<std::int64_t>::max();
  };
  struct Input {
    at::ScalarType type = at::ScalarType::Undefined;
    std::map<std::int64_t, Range> axes;
    Names symbols;  // An expression for the size of each axis, if the package gives them.
  };

  std::map<std::size_t, Input> inputs_;
};

}  // namespace weir::libtorch

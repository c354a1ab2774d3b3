#include "weir/backend/signature.h"

#include <algorithm>
#include <utility>

namespace weir {

Shape TensorSpec::shape() const {
  if (!ranked) return {kVariable};
  Shape sizes;
  for (const Axis& axis : axes) sizes.push_back(axis.size);
  return sizes;
}

void declare(std::vector<Declaration>& declarations, Declaration said) {
  const auto known = std::ranges::find(declarations, said.name, &Declaration::name);
  if (known == declarations.end()) {
    declarations.push_back(std::move(said));
    return;
  }
  if (said.dtype) known->dtype = said.dtype;
  if (said.shape) known->shape = std::move(said.shape);
}

}  // namespace weir

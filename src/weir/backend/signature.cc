#include "weir/backend/signature.h"

namespace weir {

Shape TensorSpec::shape() const {
  if (!ranked) return {kVariable};
  Shape sizes;
  for (const Axis& axis : axes) sizes.push_back(axis.size);
  return sizes;
}

}  // namespace weir

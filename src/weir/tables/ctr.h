#pragma once

#include <memory>

#include "weir/tables/accessor.h"

namespace weir::tables {

// For click models, whose keys are mostly too rare to be worth a vector. A push is
// [show, click, gradient...]. A row has one weight until its score earns it the other dim - 1.
std::unique_ptr<const Accessor> make_ctr_accessor(const Spec& spec);

}  // namespace weir::tables

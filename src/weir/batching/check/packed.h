#pragma once

#include "weir/batching/check/check.h"

namespace weir {

// For a model that packs its tokens. Its backend promises what the check would have to find out, so
// nothing is run. Fails only if the hints don't fit the model.
Result<CheckResult> take_packed_at_its_word(const Signature& signature, const Hints& hints);

}  // namespace weir

#include "errors.h"

namespace weir::backend {

Failure translate(const std::exception& thrown) { return {WEIR_FAILED, thrown.what()}; }

}  // namespace weir::backend

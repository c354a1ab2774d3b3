// For processors such as Arm's, whose integer division never traps.

#include "divide_trap.h"

namespace weir::ort {

void catching_divide_traps(const std::function<void()>& action) { action(); }

}  // namespace weir::ort

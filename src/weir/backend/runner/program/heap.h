#pragma once

namespace weir::runner {

// This program replaces malloc, for every library in it. After this call, what they take counts
// against the budget, and they are refused what does not fit.
void count_heap_from_now();

}  // namespace weir::runner

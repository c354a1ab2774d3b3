#pragma once

namespace weir {

// The cores that this process may run on, or fewer if its cgroup gives it less time than theirs.
int usable_cores();

// Names the calling thread for top, perf and debuggers. At most 15 characters.
void name_this_thread(const char* name);

// Stops the calling thread from preempting a running one when it wakes. On a busy core, work
// then passes between threads in bursts, not with two context switches a request.
void wait_turn_on_wake();

}  // namespace weir

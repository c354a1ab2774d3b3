#pragma once

namespace weir {

// The regions of system shared memory that clients have registered. Thread-safe.
class SharedMemory {};

}  // namespace weir

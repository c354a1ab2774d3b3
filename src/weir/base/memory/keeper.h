#pragma once

#include <cstdint>
#include <string>
#include <thread>

namespace weir::memory {

// While it lives, memory that has fallen idle goes back to the system.
class Keeper {
 public:
  enum class Scope : std::uint8_t {
    runtimes,  // For a process that is someone else's, as Python's is.
    process,   // The heap too. What nothing has charged for then counts as Use::other.
  };

  explicit Keeper(Scope scope);

 private:
  std::jthread thread_;
};

// Gives back all that is idle now, so that the budget shows what has just been freed. Blocks.
void give_back();

// What a process has resident, by its name under /proc. Mapped files are left out, since the system
// can take those back.
std::int64_t anonymous_bytes(const std::string& process);

}  // namespace weir::memory

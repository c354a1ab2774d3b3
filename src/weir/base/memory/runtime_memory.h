#pragma once

#include <cstddef>
#include <cstdint>

#include "weir/base/clock.h"

// The memory that runtimes take, which counts as Use::executions. Thread-safe.
namespace weir::memory {

// Aligned to 64 bytes, or null if the budget has no room. A large block is kept for reuse once it
// is released, since fresh pages cost as much time as the arithmetic that is done in them.
void* allocate(std::size_t bytes) noexcept;
void release(void* data) noexcept;

// Gives the system the kept blocks that were last used before `time`.
void free_blocks_unused_since(Time time);

// For a process that replaces malloc. The first comes before an allocation, and may refuse it.
// Small amounts add up in each thread, which flushes them before it ends.
bool take_heap(std::size_t bytes) noexcept;
void count_heap(std::int64_t bytes) noexcept;
void flush_heap_count() noexcept;

// While it lives, a refusal on this thread is of the whole run, not of its latest allocation.
class RunScope {
 public:
  explicit RunScope(std::size_t input_bytes);
  RunScope(const RunScope&) = delete;
  RunScope& operator=(const RunScope&) = delete;
  ~RunScope();
};

// Measures what the calling thread takes by the functions above, and keeps, while it loads a model.
class LoadMeter {
 public:
  LoadMeter();
  LoadMeter(const LoadMeter&) = delete;
  LoadMeter& operator=(const LoadMeter&) = delete;
  ~LoadMeter();

  [[nodiscard]] std::size_t bytes() const;

 private:
  std::int64_t start_;
};

}  // namespace weir::memory

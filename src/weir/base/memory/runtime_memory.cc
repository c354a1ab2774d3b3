#include "weir/base/memory/runtime_memory.h"

#include <sys/mman.h>

#include <algorithm>
#include <array>
#include <cstdlib>
#include <mutex>
#include <optional>
#include <span>
#include <utility>

#include "weir/base/memory/budget.h"

namespace weir::memory {
namespace {

constexpr std::size_t kLine = 64;
constexpr std::size_t kLeastBlock = 128 << 10;
constexpr std::size_t kPage = 4 << 10;
constexpr std::size_t kHugePage = 2 << 20;
constexpr std::int64_t kHeapStep = 64 << 10;
constexpr std::int64_t kNoRun = kUnlimited;

thread_local std::int64_t t_taken = 0;
thread_local std::int64_t t_uncounted = 0;
thread_local bool t_loading = false;
thread_local std::int64_t t_run_start = kNoRun;  // What t_taken would be without the run.

// It lies just before what allocate() gives. A size of 0 is for memory from the heap.
struct Block {
  void* start;
  std::size_t size;
};

void unmap(Block block) {
  munmap(block.start, block.size);
  adjust(Use::executions, -static_cast<std::int64_t>(block.size));
}

// It has a fixed size, since it works beneath malloc.
class KeptBlocks {
 public:
  // The smallest that is large enough and not wasteful, or else the largest that is too small.
  std::optional<Block> take(std::size_t size) {
    const std::scoped_lock lock(mutex_);
    const auto misfit = [size](const Kept& each) {
      if (each.block.size < size) return kUnlimited - each.block.size;
      return each.block.size <= 4 * size ? each.block.size : kUnlimited;
    };
    const std::span all(kept_.data(), count_);
    const auto best = std::ranges::min_element(all, {}, misfit);
    if (best == all.end() || misfit(*best) == kUnlimited) return std::nullopt;
    return remove(*best);
  }

  // Other processes can't reclaim what is kept, so as much again must be free.
  bool keep(Block block) {
    const std::scoped_lock lock(mutex_);
    if (count_ == kept_.size() || bytes_ + block.size > available(Use::executions)) return false;
    kept_[count_++] = {block, Clock::now()};
    bytes_ += block.size;
    return true;
  }

  std::optional<Block> take_unused_since(Time time) {
    const std::scoped_lock lock(mutex_);
    for (Kept& each : std::span(kept_.data(), count_)) {
      if (each.since < time) return remove(each);
    }
    return std::nullopt;
  }

 private:
  struct Kept {
    Block block;
    Time since;
  };

  Block remove(Kept& kept) {
    bytes_ -= kept.block.size;
    return std::exchange(kept, kept_[--count_]).block;
  }

  std::mutex mutex_;
  std::array<Kept, 256> kept_{};
  std::size_t count_ = 0;
  std::size_t bytes_ = 0;
};

constinit KeptBlocks g_kept;

bool take_for_runtime(std::size_t bytes, std::size_t whole) {
  const Use use = t_loading ? Use::weights : Use::executions;
  if (bytes > available(use)) free_blocks_unused_since(Time::max());
  const auto held = static_cast<std::size_t>(std::max<std::int64_t>(t_taken - t_run_start, 0));
  if (!try_take(use, bytes, held + whole)) return false;
  // Whoever loads says afterwards how much of it is weights.
  adjust(Use::executions, static_cast<std::int64_t>(bytes));
  adjust(use, -static_cast<std::int64_t>(bytes));
  return true;
}

std::optional<Block> find_block(std::size_t size) {
  // Weights stay for long, so they get no block that is larger than they are.
  const Block old = t_loading ? Block() : g_kept.take(size).value_or(Block());
  if (old.size >= size) return old;
  if (take_for_runtime(size - old.size, size)) {
    void* const start = old.size > 0 ? mremap(old.start, old.size, size, MREMAP_MAYMOVE)
                                     : mmap(nullptr, size, PROT_READ | PROT_WRITE,
                                            MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (start != MAP_FAILED) {
      if (size >= kHugePage) madvise(start, size, MADV_HUGEPAGE);  // A refusal costs only speed.
      return Block{start, size};
    }
    adjust(Use::executions, -static_cast<std::int64_t>(size - old.size));
  }
  if (old.size > 0) unmap(old);
  return std::nullopt;
}

void* data_in(Block block) {
  auto* const start = static_cast<std::byte*>(block.start);
  const std::size_t past = (reinterpret_cast<std::uintptr_t>(start) + sizeof block) % kLine;
  void* const data = start + sizeof block + (past == 0 ? 0 : kLine - past);
  static_cast<Block*>(data)[-1] = block;
  return data;
}

}  // namespace

void* allocate(std::size_t bytes) noexcept {
  // Vector code may read a little past the end.
  const std::size_t padded = std::min(bytes, kUnlimited) + (2 * kLine);
  if (padded < kLeastBlock) {
    void* const start = std::malloc(padded);
    return start != nullptr ? data_in({start, 0}) : nullptr;
  }
  const auto block = find_block((padded + kPage - 1) / kPage * kPage);
  if (!block) return nullptr;
  t_taken += static_cast<std::int64_t>(block->size);
  return data_in(*block);
}

void release(void* data) noexcept {
  if (data == nullptr) return;
  const Block block = static_cast<Block*>(data)[-1];
  if (block.size == 0) return std::free(block.start);
  t_taken -= static_cast<std::int64_t>(block.size);
  if (t_loading || !g_kept.keep(block)) unmap(block);
}

void free_blocks_unused_since(Time time) {
  while (const auto block = g_kept.take_unused_since(time)) unmap(*block);
}

bool take_heap(std::size_t bytes) noexcept {
  const auto wanted = static_cast<std::int64_t>(std::min(bytes, kUnlimited));
  if (const std::int64_t due = t_uncounted + wanted; due < kHeapStep) {
    t_uncounted = due;
  } else if (take_for_runtime(static_cast<std::size_t>(due), static_cast<std::size_t>(due))) {
    t_uncounted = 0;
  } else {
    return false;
  }
  t_taken += wanted;
  return true;
}

void count_heap(std::int64_t bytes) noexcept {
  t_taken += bytes;
  t_uncounted += bytes;
  if (t_uncounted < -kHeapStep) flush_heap_count();
}

void flush_heap_count() noexcept { adjust(Use::executions, std::exchange(t_uncounted, 0)); }

RunScope::RunScope(std::size_t input_bytes) {
  // The inputs are held twice: as the request, and as gathered for the run.
  t_run_start = t_taken - (2 * static_cast<std::int64_t>(input_bytes));
}
RunScope::~RunScope() { t_run_start = kNoRun; }

LoadMeter::LoadMeter() : start_(t_taken) { t_loading = true; }
LoadMeter::~LoadMeter() { t_loading = false; }

std::size_t LoadMeter::bytes() const {
  return static_cast<std::size_t>(std::max<std::int64_t>(t_taken - start_, 0));
}

}  // namespace weir::memory

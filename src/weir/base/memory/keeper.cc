#include "weir/base/memory/keeper.h"

#include <malloc.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <fstream>
#include <mutex>

#include "weir/base/cpu.h"
#include "weir/base/memory/budget.h"
#include "weir/base/memory/runtime_memory.h"
#include "weir/base/sleep.h"

namespace weir::memory {
namespace {

constexpr Duration kRound = std::chrono::milliseconds(500);
constexpr Duration kIdle = std::chrono::seconds(1);
constexpr int kWorthTrimming = 16 << 20;

std::atomic<bool> g_whole_process = false;

// What the process has beyond its charges: tokenizers, stacks, and what malloc has yet to return.
std::int64_t count_other() {
  static std::mutex mutex;
  static std::int64_t counted = 0;
  const std::scoped_lock lock(mutex);
  const std::int64_t charged = static_cast<std::int64_t>(used_by_this_process()) - counted;
  const std::int64_t other = std::max<std::int64_t>(anonymous_bytes("self") - charged, 0);
  adjust(Use::other, other - std::exchange(counted, other));
  return other;
}

void keep(const std::stop_token& stop, Keeper::Scope scope) {
  name_this_thread("weir-memory");
  for (Time trimmed; sleep_unless_stopped(kRound, stop);) {
    free_blocks_unused_since(Clock::now() - kIdle);
    if (scope != Keeper::Scope::process) continue;
    if (count_other() < kWorthTrimming || Clock::now() < trimmed + kIdle) continue;
    malloc_trim(0);
    count_other();
    trimmed = Clock::now();
  }
  free_blocks_unused_since(Time::max());
}

}  // namespace

Keeper::Keeper(Scope scope) : thread_(keep, scope) {
  if (scope != Scope::process) return;
  g_whole_process = true;
  // Left to itself, glibc comes to keep 64 MB atop each thread's heap, where no trim reaches.
  mallopt(M_MMAP_THRESHOLD, 2 * kWorthTrimming);
  mallopt(M_TRIM_THRESHOLD, kWorthTrimming);
}

std::int64_t anonymous_bytes(const std::string& process) {
  std::int64_t mapped = 0;
  std::int64_t resident = 0;
  std::int64_t shared = 0;
  std::ifstream("/proc/" + process + "/statm") >> mapped >> resident >> shared;
  return std::max<std::int64_t>(resident - shared, 0) * sysconf(_SC_PAGESIZE);
}

void give_back() {
  free_blocks_unused_since(Time::max());
  malloc_trim(0);
  if (g_whole_process) count_other();
}

}  // namespace weir::memory

#pragma once

#include <algorithm>
#include <cstddef>

#include "weir/base/cpu.h"
#include "weir/base/thread_pool.h"

namespace weir::rpc {

// The threads that all of a server's calls share.
struct Capacity {
  static constexpr std::size_t kBlockingThreads = 8;
  static constexpr std::size_t kMaxWaiting = 16'384;

  ThreadPool codec{"weir-rpc-codec", static_cast<std::size_t>(std::max(usable_cores() / 2, 1)),
                   kMaxWaiting};
  ThreadPool blocking{"weir-rpc-wait", kBlockingThreads, kMaxWaiting};
};

}  // namespace weir::rpc

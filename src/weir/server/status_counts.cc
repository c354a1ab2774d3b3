#include "weir/server/status_counts.h"

#include <atomic>
#include <mutex>

namespace weir {
namespace {

struct StatusCounts {
  std::mutex mutex;
  std::map<std::tuple<std::string, std::string, int>, std::atomic<std::uint64_t>> counts;

  static StatusCounts& shared() {
    static auto* const instance = new StatusCounts;  // Requests may end while the process exits.
    return *instance;
  }
};

}  // namespace

void count_status(std::string_view transport, std::string_view route, int status) {
  // A thread's next request most often ends as its last did, and then takes no lock.
  thread_local decltype(StatusCounts::counts)::value_type* last = nullptr;
  const std::tuple key(transport, route, status);
  if (last == nullptr || last->first != key) {
    StatusCounts& all = StatusCounts::shared();
    const std::scoped_lock lock(all.mutex);
    last = &*all.counts.try_emplace({std::string(transport), std::string(route), status}).first;
  }
  last->second.fetch_add(1, std::memory_order_relaxed);
}

std::map<std::tuple<std::string, std::string, int>, std::uint64_t> status_counts() {
  StatusCounts& all = StatusCounts::shared();
  const std::scoped_lock lock(all.mutex);
  return {all.counts.begin(), all.counts.end()};
}

}  // namespace weir

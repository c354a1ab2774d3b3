#include "weir/base/cpu.h"

#include <pthread.h>
#include <sched.h>

#include <algorithm>
#include <cmath>
#include <thread>

#include "weir/base/cgroup.h"

namespace weir {
namespace {

int allowed_cores() {
  cpu_set_t allowed;
  if (sched_getaffinity(0, sizeof allowed, &allowed) == 0) return CPU_COUNT(&allowed);
  return std::max(1, static_cast<int>(std::thread::hardware_concurrency()));
}

}  // namespace

int usable_cores() {
  static const auto quota = cpu_quota("/");
  const int cores = allowed_cores();
  // Rounded down, since a thread too many gets all of them throttled.
  return quota ? static_cast<int>(std::clamp<double>(std::floor(*quota), 1, cores)) : cores;
}

void name_this_thread(const char* name) { pthread_setname_np(pthread_self(), name); }

void wait_turn_on_wake() {
  // Leave alone a policy that the operator chose. A refusal costs only speed.
  if (sched_getscheduler(0) != SCHED_OTHER) return;
  const sched_param parameters{};
  sched_setscheduler(0, SCHED_BATCH, &parameters);
}

}  // namespace weir

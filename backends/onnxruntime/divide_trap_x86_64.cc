// A trapped division can't throw, and jumping out of it would leak the run's memory. So the handler
// does what an Arm processor does, yields zero and carries on, and the run is failed afterwards.

#include <dlfcn.h>
#include <onnxruntime_cxx_api.h>
#include <ucontext.h>

#include <atomic>
#include <csignal>
#include <cstdint>

#include "divide_trap.h"

namespace weir::ort {
namespace {

struct sigaction g_previous;
thread_local bool t_guarded = false;
thread_local volatile bool t_trapped = false;
std::atomic<std::uint64_t> g_traps_in_pools = 0;  // Which run these belong to is not known.

const void* library_of(const void* code) {
  Dl_info info{};
  return dladdr(code, &info) != 0 ? info.dli_fbase : nullptr;
}

// Moves past the DIV or IDIV that `registers` stopped at, with a quotient and remainder of zero.
void step_over_division(greg_t* registers) {
  // NOLINTNEXTLINE(performance-no-int-to-ptr): the kernel gives the address as an integer.
  const auto* at = reinterpret_cast<const std::uint8_t*>(registers[REG_RIP]);
  while (*at != 0xF6 && *at != 0xF7) ++at;  // Prefixes.
  const bool one_byte = *at++ == 0xF6;
  const unsigned mod = *at >> 6U;
  unsigned base = *at++ & 7U;
  if (mod != 3 && base == 4) base = *at++ & 7U;  // A scale-index-base byte.
  if (mod == 1) at += 1;
  if (mod == 2 || (mod == 0 && base == 5)) at += 4;
  registers[REG_RIP] = reinterpret_cast<greg_t>(at);
  registers[REG_RAX] = 0;
  if (!one_byte) registers[REG_RDX] = 0;
}

void on_trap(int signal, siginfo_t* info, void* context) {
  const void* runtime = library_of(reinterpret_cast<const void*>(Ort::GetApi().Run));
  if (info->si_code != FPE_INTDIV || library_of(info->si_addr) != runtime) {
    sigaction(signal, &g_previous, nullptr);
    raise(signal);
    return;
  }
  step_over_division(static_cast<ucontext_t*>(context)->uc_mcontext.gregs);
  if (t_guarded) {
    t_trapped = true;
  } else {
    ++g_traps_in_pools;
  }
}

bool install_handler() {
  struct sigaction action{};
  action.sa_sigaction = on_trap;
  action.sa_flags = SA_SIGINFO;
  return sigaction(SIGFPE, &action, &g_previous) == 0;
}

}  // namespace

void catching_divide_traps(const std::function<void()>& action) {
  [[maybe_unused]] static const bool installed = install_handler();
  t_guarded = true;
  t_trapped = false;
  // A trap in a pool may be another run's. One that recurs each time is taken to be this one's.
  for (int attempt = 0; attempt < 3 && !t_trapped; ++attempt) {
    const std::uint64_t before = g_traps_in_pools;
    action();
    if (!t_trapped && g_traps_in_pools == before) return;
  }
  throw Ort::Exception("an integer was divided by zero, or overflowed in a division",
                       ORT_INVALID_ARGUMENT);
}

}  // namespace weir::ort

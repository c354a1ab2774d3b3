#include "weir/base/crash.h"

#include <unistd.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <csignal>
#include <initializer_list>
#include <string_view>
#include <utility>
#include <vector>

namespace weir {
namespace {

// A signal handler can take no lock, so each thread has a place in a fixed table.
struct alignas(64) Whereabouts {
  std::atomic<bool> taken;
  std::atomic<const char*> inside;
};

std::array<Whereabouts, 1024> g_threads;
std::atomic<bool> g_explaining = false;
thread_local Whereabouts* t_own = nullptr;

// A thread's place, and a stack on which to report the overflow of its own.
class Registration {
 public:
  Registration() {
    const auto take = [](Whereabouts& place) { return !place.taken.exchange(true); };
    auto* const place = std::ranges::find_if(g_threads, take);
    t_own = place == g_threads.end() ? &unlisted_ : place;
    if (!g_explaining) return;
    stack_.resize(64 << 10);
    const stack_t spare{.ss_sp = stack_.data(), .ss_size = stack_.size()};
    sigaltstack(&spare, nullptr);
  }
  Registration(const Registration&) = delete;
  Registration& operator=(const Registration&) = delete;
  ~Registration() {
    const stack_t none{.ss_flags = SS_DISABLE};
    if (!stack_.empty()) sigaltstack(&none, nullptr);
    std::exchange(t_own, nullptr)->taken = false;
  }

 private:
  Whereabouts unlisted_{};
  std::vector<char> stack_;
};

void say(std::initializer_list<std::string_view> parts) {
  for (const std::string_view part : parts) {
    if (write(STDERR_FILENO, part.data(), part.size()) < 0) return;
  }
}

void on_fatal_signal(int signal) {
  const char* const cause = signal == SIGABRT ? "aborted" : "crashed";
  if (const char* own = t_own != nullptr ? t_own->inside.load() : nullptr) {
    say({"weir: the backend ", cause, " in ", own, "\n"});
  } else {
    // Runtimes have threads of their own, which work for whichever models are running.
    for (const Whereabouts& thread : g_threads) {
      const char* const other = thread.inside;
      if (other != nullptr) say({"weir: a thread ", cause, " while a backend ran ", other, "\n"});
    }
  }
  raise(signal);
}

}  // namespace

void explain_crashes() {
  g_explaining = true;
  struct sigaction action{};
  action.sa_handler = on_fatal_signal;
  action.sa_flags = static_cast<int>(SA_RESETHAND | SA_ONSTACK);
  for (const int signal : {SIGABRT, SIGBUS, SIGFPE, SIGILL, SIGSEGV}) {
    sigaction(signal, &action, nullptr);
  }
}

InsideBackend::InsideBackend(const char* what) {
  thread_local const Registration registration;
  t_own->inside.store(what, std::memory_order_release);
}

InsideBackend::~InsideBackend() { t_own->inside.store(nullptr, std::memory_order_release); }

}  // namespace weir

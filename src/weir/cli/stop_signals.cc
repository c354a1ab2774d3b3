#include "weir/cli/command.h"

#include <semaphore.h>

#include <csignal>

namespace weir::cli {
namespace {

// A handler may do next to nothing, but it may post a semaphore.
sem_t g_stop_requested;

}  // namespace

void catch_stop_signals() {
  sem_init(&g_stop_requested, 0, 0);
  struct sigaction action{};
  action.sa_handler = [](int) { sem_post(&g_stop_requested); };
  action.sa_flags = static_cast<int>(SA_RESETHAND | SA_RESTART);
  for (const int signal : {SIGINT, SIGTERM}) sigaction(signal, &action, nullptr);
}

void wait_for_stop() {
  while (sem_wait(&g_stop_requested) != 0) {
  }
}

}  // namespace weir::cli

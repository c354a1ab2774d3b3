#include "weir/cli/bench_load_console.h"

#include <sys/resource.h>
#include <unistd.h>

#include <atomic>
#include <csignal>
#include <print>
#include <utility>

#include "weir/base/text.h"
#include "weir/bench/results/report.h"
#include "weir/bench/results/run_file.h"

namespace weir::cli {
namespace {

constexpr std::chrono::seconds kLoggedProgressPeriod(2);

std::atomic<int> g_load_signal = 0;

}  // namespace

LoadConsole::LoadConsole() : terminal_(isatty(STDERR_FILENO) != 0) {
  struct sigaction action{};
  action.sa_handler = [](int signal) { g_load_signal = signal; };
  action.sa_flags = static_cast<int>(SA_RESETHAND | SA_RESTART);
  for (const int signal : {SIGINT, SIGTERM}) sigaction(signal, &action, nullptr);

  // Each request in flight takes a socket.
  if (rlimit limit{}; getrlimit(RLIMIT_NOFILE, &limit) == 0) {
    limit.rlim_cur = limit.rlim_max;
    setrlimit(RLIMIT_NOFILE, &limit);
  }
}

loadgen::Observer LoadConsole::observer() { return std::bind_front(&LoadConsole::show, this); }

Status LoadConsole::show(std::string_view stage, const loadgen::Progress& progress) {
  if (g_load_signal != 0) return fail(Code::cancelled, "interrupted");
  const Time now = Clock::now();
  if (now - shown_ < (terminal_ ? loadgen::kProgressPeriod : kLoggedProgressPeriod)) return {};
  shown_ = now;
  std::string line = std::format("{}: {:.0f} s", printable(stage), to_seconds(progress.elapsed));
  if (progress.queries > 0) {
    const double rate = static_cast<double>(progress.queries) / to_seconds(progress.elapsed);
    line += std::format(", {} answered, {} a second", progress.queries, results::rounded(rate));
  }
  if (progress.faults > 0) line += std::format(", {} wrong or failed", progress.faults);
  std::fputs((terminal_ ? "\r" + line + "\x1b[K" : line + "\n").c_str(), stderr);
  line_open_ = terminal_;
  return {};
}

void LoadConsole::clear() {
  if (std::exchange(line_open_, false)) std::fputs("\r\x1b[K", stderr);
}

Result<Exit> LoadConsole::conclude(const Status& status, results::Run& record,
                                   const std::filesystem::path& folder, bool json) {
  clear();
  if (!status && status.error().code != Code::cancelled) {
    std::error_code not_empty;
    std::filesystem::remove(folder, not_empty);
    return std::unexpected(status.error());
  }
  if (!status) record.outcome = results::Outcome::interrupted;
  record.seconds = to_seconds(Clock::now() - start_);
  // Shown first, so that a full disk does not lose it.
  std::print("{}", json ? results::to_json(record) : results::as_table(record));
  std::fflush(stdout);
  WEIR_TRY(results::save(record, folder));
  std::println(stderr, "results are in {}", printable(folder.string()));
  if (!status) return static_cast<Exit>(128 + g_load_signal);  // As a shell reports it.
  return record.outcome == results::Outcome::passed ? Exit::fine : Exit::finding;
}

}  // namespace weir::cli

#include "weir/backend/runner/process.h"

#include <fcntl.h>
#include <spawn.h>
#include <sys/wait.h>

#include <algorithm>
#include <csignal>
#include <vector>

#include "weir/backend/runner/channel.h"
#include "weir/base/arguments.h"
#include "weir/base/log.h"
#include "weir/base/text.h"

namespace weir::runner {
namespace {

constexpr auto kSignalNames = std::to_array<std::pair<int, std::string_view>>({
    {SIGABRT, "SIGABRT"},
    {SIGBUS, "SIGBUS"},
    {SIGFPE, "SIGFPE"},
    {SIGHUP, "SIGHUP"},
    {SIGILL, "SIGILL"},
    {SIGKILL, "SIGKILL"},
    {SIGQUIT, "SIGQUIT"},
    {SIGSEGV, "SIGSEGV"},
    {SIGSYS, "SIGSYS"},
    {SIGTRAP, "SIGTRAP"},
});

// Runtimes read too many variables to list, so it is the secrets that are picked out.
bool is_secret(std::string_view name) {
  if (name.starts_with("WEIR_")) return name != "WEIR_ONNXRUNTIME_LIBRARY";
  return name.starts_with("OTEL_") ||
         mentions(name, {"key", "token", "secret", "password", "credential", "proxy"});
}

std::vector<std::string> runner_environment(const std::optional<PrivateFolder>& scratch) {
  std::vector<std::string> kept;
  // What a runtime unpacks is then removed even after a crash.
  if (scratch) kept.push_back("TMPDIR=" + scratch->path().string());
  for (char** entry = environ; *entry != nullptr; ++entry) {
    const std::string_view name = std::string_view(*entry).substr(0, std::strcspn(*entry, "="));
    if (!is_secret(name) && (name != "TMPDIR" || !scratch)) kept.emplace_back(*entry);
  }
  return kept;
}

constexpr int kFirstInherited = 3;

Result<pid_t> spawn(std::vector<std::string> arguments, std::vector<std::string> environment,
                    std::span<const int> inherited) {
  // Above the numbers that they are to get, so that none overwrites another.
  std::vector<Descriptor> copies;
  for (const int each : inherited) {
    copies.emplace_back(
        fcntl(each, F_DUPFD_CLOEXEC, kFirstInherited + static_cast<int>(inherited.size())));
  }
  const std::vector<char*> words = pointers_to(arguments);
  const std::vector<char*> variables = pointers_to(environment);
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  int error = 0;
  for (int number = kFirstInherited; const Descriptor& copy : copies) {
    if (error == 0) error = posix_spawn_file_actions_adddup2(&actions, copy.get(), number++);
  }
  pid_t id = 0;
  if (error == 0) {
    error = posix_spawnp(&id, arguments.front().c_str(), &actions, nullptr, words.data(),
                         variables.data());
  }
  posix_spawn_file_actions_destroy(&actions);
  if (error == 0) return id;
  return fail(Code::unavailable, "can't start {}: {}", arguments.front(),
              std::generic_category().message(error));
}

}  // namespace

bool Ending::from_outside() const { return signal == SIGKILL || signal == SIGHUP; }

std::string Ending::text() const {
  if (signal == 0) return std::format("exited with status {}", status);
  const auto* const named =
      std::ranges::find(kSignalNames, signal, [](auto& it) { return it.first; });
  return named != kSignalNames.end() ? std::format("died of {}", named->second)
                                     : std::format("died of signal {}", signal);
}

Result<std::unique_ptr<Process>> Process::start(const std::filesystem::path& program,
                                                const std::string& label, std::size_t account) {
  WEIR_LET(auto ends, socket_pair());
  std::optional<PrivateFolder> scratch;
  if (auto made = PrivateFolder::make()) scratch = *std::move(made);
  std::vector<std::string> environment = runner_environment(scratch);
  std::vector<std::string> arguments = {program,
                                        label,
                                        std::to_string(getpid()),
                                        std::to_string(account),
                                        std::to_string(std::to_underlying(log::format())),
                                        std::to_string(std::to_underlying(log::least()))};
  static_assert(kControlDescriptor == kFirstInherited && kBudgetDescriptor == kFirstInherited + 1);
  auto id = spawn(std::move(arguments), std::move(environment),
                  std::array{ends[1].get(), memory::shared_descriptor()});
  if (!id) {
    return fail(Code::unavailable, "{}; --no-isolation serves without runners", id.error().message);
  }
  return std::make_unique<Process>(*id, account, std::move(ends[0]), std::move(scratch));
}

Result<std::unique_ptr<Process>> Process::start_program(std::vector<std::string> arguments,
                                                        std::vector<std::string> environment,
                                                        std::span<const int> inherited) {
  WEIR_LET(const pid_t id, spawn(std::move(arguments), std::move(environment), inherited));
  return std::make_unique<Process>(id, 0, Descriptor(), std::nullopt);
}

void Process::poll() {
  const std::scoped_lock lock(mutex_);
  if (!ended_) reap(WNOHANG);
}

Ending Process::end(bool by_weir) {
  const std::scoped_lock lock(mutex_);
  if (ended_) return ending_;
  // One that has begun to die keeps its own cause.
  kill(id_, SIGKILL);
  reap(0);
  ending_.by_weir = by_weir && ending_.signal == SIGKILL;
  return ending_;
}

void Process::reap(int options) {
  int status = 0;
  if (TEMP_FAILURE_RETRY(waitpid(id_, &status, options)) == 0) return;
  ending_ = WIFSIGNALED(status) ? Ending{WTERMSIG(status)} : Ending{0, WEXITSTATUS(status)};
  if (account_ != 0) memory::clear_account(account_);
  scratch_.reset();
  ended_ = true;
}

}  // namespace weir::runner

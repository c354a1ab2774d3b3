#include "weir/bench/load/trial_server.h"

#include <fcntl.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <span>
#include <system_error>
#include <thread>
#include <vector>

#include "weir/base/arguments.h"
#include "weir/base/descriptor.h"
#include "weir/base/file.h"
#include "weir/base/text.h"
#include "weir/bench/results/run_file.h"

namespace weir::loadgen {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view kServerLog = "server.log";
constexpr std::size_t kMaxLogBytes = 16 << 20;
constexpr std::chrono::milliseconds kLogPollPeriod(20);

// Where two of the model's folders have a file of one name, the nearer one's is linked.
Status link_files(const Source& model, const fs::path& home) try {
  fs::create_directories(home);
  // A config finds the version's folder for itself.
  const auto folders = model.config_file ? std::span(&model.location, 1) : std::span(model.folders);
  for (const fs::path& folder : folders) {
    for (const auto& entry : fs::directory_iterator(fs::absolute(folder / "."))) {
      const fs::path link = home / entry.path().filename();
      if (mentions(link.filename().string(), {"weir.yaml", "weir.yml"})) continue;
      if (!fs::is_symlink(link)) fs::create_symlink(entry.path(), link);
    }
  }
  return {};
} catch (const fs::filesystem_error& failure) {
  return invalid("can't link the model's files into {}: {}", home.string(),
                 failure.code().message());
}

// Without the variables that stand for flags: a key or a host there is for another server.
std::vector<char*> trial_environment() {
  std::vector<char*> kept;
  for (char** entry = environ; *entry != nullptr; ++entry) {
    const std::string_view text = *entry;
    if (!text.starts_with("WEIR_") || text.starts_with("WEIR_BACKEND_PATH=")) {
      kept.push_back(*entry);
    }
  }
  kept.push_back(nullptr);
  return kept;
}

Result<pid_t> spawn_bound(std::vector<std::string> words, const fs::path& log) {
  const std::vector<char*> arguments = pointers_to(words);
  const std::vector<char*> environment = trial_environment();
  WEIR_TRY(results::write_whole(log, ""));

  const pid_t parent = getpid();
  const pid_t child = fork();
  if (child < 0) return invalid("can't start a server: {}", system_reason());
  if (child > 0) return child;
  prctl(PR_SET_PDEATHSIG, SIGKILL);
  setpgid(0, 0);  // Ctrl-C is for the sweep, which would otherwise blame the server for stopping.
  const int output = open(log.c_str(), O_WRONLY | O_CLOEXEC);
  if (getppid() == parent && dup2(output, STDOUT_FILENO) >= 0 && dup2(output, STDERR_FILENO) >= 0) {
    execve(arguments[0], arguments.data(), environment.data());
  }
  _exit(127);
}

}  // namespace

TrialServer::~TrialServer() {
  // It holds nothing that is worth a graceful end.
  if (pid_ > 0 && kill(pid_, SIGKILL) == 0) waitpid(pid_, nullptr, 0);
  std::error_code ignored;
  fs::remove_all(folder_, ignored);
}

Result<Target> TrialServer::start(const fs::path& program, const Source& model,
                                  std::string_view settings, const Observer& observer) {
  const std::string name = fs::path(model.id.name).filename();
  const fs::path home = folder_ / "models" / name;
  WEIR_TRY(link_files(model, home));
  WEIR_TRY(results::write_whole(home / "weir.yaml", settings));
  std::vector<std::string> command = {
      program,         "serve",     fs::absolute(home), "--host=127.0.0.1",
      "--http-port=0", "--no-grpc", "--data-dir",       folder_ / "data"};
  if (!model.config_file) command.push_back("--model-file=" + model.file.filename().string());
  WEIR_LET(pid_, spawn_bound(std::move(command), folder_ / kServerLog));
  WEIR_LET(const Address address, await_address(observer));
  return Target{.address = address, .model = name};
}

// With no deadline of its own, since the server gives up a load that takes too long.
Result<Address> TrialServer::await_address(const Observer& observer) {
  constexpr std::string_view kAnnouncement = " serving 1 model at ";
  for (const Time start = Clock::now();; std::this_thread::sleep_for(kLogPollPeriod)) {
    const bool ended = waitpid(pid_, nullptr, WNOHANG) != 0;
    if (ended) pid_ = -1;
    WEIR_LET(const std::string log, read_file(folder_ / kServerLog, kMaxLogBytes));
    if (ended) return invalid("the server ended as it started: {}", printable(trim(log)));
    if (const auto at = log.find(kAnnouncement); at != std::string::npos && log.ends_with('\n')) {
      const std::string_view rest = std::string_view(log).substr(at + kAnnouncement.size());
      return parse_address(rest.substr(0, rest.find_first_of(" \n")));
    }
    WEIR_TRY(observer("loading", {Clock::now() - start, 0, 0}));
  }
}

}  // namespace weir::loadgen

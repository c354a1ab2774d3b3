#include "weir/bench/training/family.h"

#include <fcntl.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cerrno>
#include <cstdlib>
#include <cstring>
#include <fstream>
#include <ranges>
#include <sstream>
#include <thread>

#include "weir/base/arguments.h"
#include "weir/base/text.h"

namespace weir::training {
namespace {

namespace fs = std::filesystem;
using namespace std::chrono_literals;

constexpr Duration kGrace = 5s;

volatile std::sig_atomic_t signal_received = 0;

// Every process, under the id of its parent.
std::multimap<pid_t, pid_t> process_tree() {
  std::multimap<pid_t, pid_t> children;
  std::error_code error;
  for (fs::directory_iterator at("/proc", error), end; !error && at != end; at.increment(error)) {
    const auto pid = parse_number<pid_t>(at->path().filename().string());
    std::string status;
    if (!pid || !std::getline(std::ifstream(at->path() / "stat"), status, '\0')) continue;
    char state = 0;
    pid_t parent = 0;
    if (std::istringstream(status.substr(status.rfind(')') + 1)) >> state >> parent) {
      children.emplace(parent, *pid);
    }
  }
  return children;
}

Words environment_with(Variables variables) {
  for (char** entry = environ; *entry != nullptr; ++entry) {
    if (const char* equals = std::strchr(*entry, '=')) {
      variables.emplace(std::string_view(*entry, equals), equals + 1);
    }
  }
  Words entries;
  for (const auto& [name, value] : variables) entries.push_back(std::format("{}={}", name, value));
  return entries;
}

std::optional<std::string> failure_of(int status) {
  if (WIFSIGNALED(status)) return std::format("was killed by signal {}", WTERMSIG(status));
  if (WEXITSTATUS(status) == 0) return std::nullopt;
  return std::format("exited with status {}", WEXITSTATUS(status));
}

}  // namespace

std::optional<fs::path> find_program(const std::string& name) {
  const char* folders = std::getenv("PATH");
  for (const auto folder : std::views::split(std::string_view(folders ? folders : "/bin"), ':')) {
    fs::path program = fs::path(std::string_view(folder)) / name;
    std::error_code error;
    if (fs::is_regular_file(program, error) && access(program.c_str(), X_OK) == 0) return program;
  }
  return std::nullopt;
}

Family::Family() {
  for (const auto& [parent, child] : process_tree()) {
    if (parent == getpid()) strangers_.insert(child);
  }
  prctl(PR_SET_CHILD_SUBREAPER, 1);
  signal_received = 0;
  struct sigaction action{};
  action.sa_handler = [](int number) { signal_received = number; };
  for (const int number : {SIGINT, SIGTERM, SIGQUIT, SIGHUP, SIGPIPE}) {
    sigaction(number, nullptr, &former_actions_[number]);
    const bool under_nohup = number == SIGHUP && former_actions_[number].sa_handler == SIG_IGN;
    if (!under_nohup) sigaction(number, &action, nullptr);
  }
  action.sa_handler = SIG_DFL;  // If it is ignored, children leave no status.
  sigaction(SIGCHLD, &action, &former_actions_[SIGCHLD]);
}

// NOLINTNEXTLINE(bugprone-exception-escape): with no memory to list processes, nothing can be done.
Family::~Family() {
  stop();
  prctl(PR_SET_CHILD_SUBREAPER, 0);
  for (const auto& [number, action] : former_actions_) sigaction(number, &action, nullptr);
}

Status Family::start(const Command& command, const fs::path& log) {
  const auto program = find_program(command.words.front());
  if (!program) return fail(Code::not_found, "there is no {} on the PATH", command.words.front());
  Words words = command.words;
  Words environment = environment_with(command.variables);
  const auto arguments = pointers_to(words);
  const auto variables = pointers_to(environment);
  const int output = open(log.c_str(), O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0666);
  if (output < 0) return invalid("can't write {}: {}", log.string(), std::strerror(errno));

  const pid_t pid = fork();
  if (pid == 0) {
    setsid();
    prctl(PR_SET_PDEATHSIG, SIGTERM);
    dup2(output, STDOUT_FILENO);
    dup2(output, STDERR_FILENO);
    dup2(open("/dev/null", O_RDONLY | O_CLOEXEC), STDIN_FILENO);
    execve(program->c_str(), arguments.data(), variables.data());
    std::perror(program->c_str());
    _exit(127);
  }
  const int cause = errno;
  close(output);
  if (pid < 0) return invalid("can't start {}: {}", command.name, std::strerror(cause));
  commands_[pid] = command.name;
  return {};
}

std::vector<Family::Ending> Family::poll() {
  std::this_thread::sleep_for(20ms);
  std::vector<Ending> endings;
  int status = 0;
  for (pid_t pid = 0; (pid = waitpid(-1, &status, WNOHANG)) > 0;) {
    if (const auto ended = commands_.extract(pid)) {
      endings.push_back({ended.mapped(), failure_of(status)});
    }
  }
  return endings;
}

std::vector<std::string> Family::running() const {
  return commands_ | std::views::values | std::ranges::to<std::vector>();
}

bool Family::settle(Duration patience) {
  for (const Time deadline = Clock::now() + patience; !members().empty(); poll()) {
    if (Clock::now() > deadline) return false;
  }
  return true;
}

void Family::stop() {
  // The commands hear first, since mpirun needs its connections to end the ranks on other hosts.
  for (const auto& [pid, name] : commands_) kill(pid, SIGTERM);
  const Time deadline = Clock::now() + kGrace;
  while (!commands_.empty() && Clock::now() < deadline - kGrace / 4) poll();
  for (const pid_t pid : members()) kill(pid, SIGTERM);
  // A process may fork as it is killed. One that can't be killed must not hold us for ever.
  for (Duration patience = deadline - Clock::now(); !settle(patience); patience = 20ms) {
    if (Clock::now() > deadline + kGrace) return;
    for (const pid_t pid : members()) kill(pid, SIGKILL);
  }
}

int Family::interruption() { return signal_received; }

std::vector<pid_t> Family::members() const {
  const auto children = process_tree();
  std::vector<pid_t> found = {getpid()};
  for (std::size_t i = 0; i < found.size(); ++i) {
    for (auto [at, end] = children.equal_range(found[i]); at != end; ++at) {
      if (!strangers_.contains(at->second)) found.push_back(at->second);
    }
  }
  found.erase(found.begin());
  return found;
}

}  // namespace weir::training

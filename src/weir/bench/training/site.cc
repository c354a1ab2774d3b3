#include "weir/bench/training/site.h"

#include <netinet/in.h>
#include <sys/socket.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <cstdlib>
#include <format>
#include <fstream>
#include <map>
#include <random>

#include "weir/base/text.h"
#include "weir/bench/training/family.h"

namespace weir::training {
namespace {

namespace fs = std::filesystem;

constexpr std::chrono::seconds kTrialTime{30};

int free_port() {
  constexpr int kUsualPort = 29500;
  sockaddr_in address{.sin_family = AF_INET};
  socklen_t size = sizeof address;
  auto* generic = reinterpret_cast<sockaddr*>(&address);
  const int probe = socket(AF_INET, SOCK_STREAM, 0);
  const bool bound = bind(probe, generic, size) == 0 && getsockname(probe, generic, &size) == 0;
  close(probe);
  return bound ? ntohs(address.sin_port) : kUsualPort;
}

Words engines_to_try(const std::string& chosen) {
  Words engines = chosen.empty() ? Words{"docker", "podman"} : Words{chosen};
  std::erase_if(engines, [](const std::string& engine) { return !find_program(engine); });
  return engines;
}

Result<std::vector<fs::path>> mounts_for(const TrainingJob& job, const fs::path& results) {
  std::vector<fs::path> wanted = {job.root, job.yaml, results};
  std::error_code error;
  if (const Setting* data = job.section.find("data_url"); data && fs::exists(data->value, error)) {
    wanted.push_back(job.root / data->value);
  }
  std::vector<fs::path> mounts;
  for (fs::path path : wanted) {
    path = path.lexically_normal();
    const auto holds_it = [&](const fs::path& mount) {
      return std::ranges::mismatch(mount, path).in1 == mount.end();
    };
    if (std::ranges::any_of(mounts, holds_it)) continue;
    if (path.native().contains(':')) {
      return invalid("a container can't mount {}, since its path has a colon", path.string());
    }
    mounts.push_back(path);
  }
  return mounts;
}

// Runs the commands at once, and says what went wrong with each that failed.
Result<std::string> failures_among(const std::vector<Command>& commands) {
  std::string scratch = fs::temp_directory_path() / "weir-XXXXXX";
  if (mkdtemp(scratch.data()) == nullptr) return invalid("can't make the folder {}", scratch);
  std::map<std::string, std::string> failures;
  {
    Family family;
    for (const Command& command : commands) {
      const Status started = family.start(command, fs::path(scratch) / command.name);
      if (!started) failures[command.name] = started.error().message;
    }
    const Time deadline = Clock::now() + kTrialTime;
    while (!family.running().empty() && Clock::now() < deadline && Family::interruption() == 0) {
      for (const auto& [name, failure] : family.poll()) {
        if (!failure) continue;
        // The cause comes first; Open MPI follows it with pages of advice.
        std::string said;
        std::ifstream log(fs::path(scratch) / name);
        for (std::string line; said.size() < 200 && std::getline(log, line);) {
          if (line.starts_with("---") && !said.empty()) break;
          if (!line.starts_with("---")) said += std::format(" {}", trim(line));
        }
        failures[name] = said.empty() ? failure.value_or("") : std::string(trim(said));
      }
    }
    for (const auto& name : family.running()) {
      failures[name] = std::format("no answer in {}", kTrialTime);
    }
  }
  std::error_code ignored;
  fs::remove_all(scratch, ignored);
  // There is no run to record yet, so the signal has its usual effect.
  if (Family::interruption() != 0) std::raise(Family::interruption());
  return comma_list(failures, [](const auto& entry) {
    return std::format("{} ({})", entry.first, entry.second);
  });
}

Result<std::string> working_engine(const std::string& chosen) {
  std::string reasons;
  for (const std::string& engine : engines_to_try(chosen)) {
    WEIR_LET(const std::string failure, failures_among({{engine, {engine, "ps", "--quiet"}}}));
    if (failure.empty()) return engine;
    reasons += (reasons.empty() ? "" : ", ") + failure;
  }
  if (!reasons.empty()) return invalid("no container engine answers: {}", reasons);
  return fail(Code::not_found, "-docker needs a container engine, and there is no {} on the PATH",
              chosen.empty() ? "docker or podman" : chosen);
}

}  // namespace

Result<Site> survey(const TrainingJob& job, const fs::path& results, const std::string& engine) {
  Site site{.folder = job.root / results,
            .id = std::format("{}-{:08x}", getpid(), std::random_device()()),
            .free_port = free_port(),
            .as_root = geteuid() == 0};
  if (!job.image) return site;
  const Words installed = engines_to_try(engine);
  site.engine = engine.empty() ? "docker" : engine;
  if (!installed.empty()) site.engine = installed.front();
  site.nvidia = access("/dev/nvidiactl", F_OK) == 0;
  WEIR_LET(site.mounts, mounts_for(job, site.folder));
  return site;
}

Status try_out(const TrainingJob& job, Site& site, const std::string& engine) {
  if (job.image) {
    WEIR_LET(site.engine, working_engine(engine));
  }
  if (job.hosts.empty()) return {};
  if (!find_program("mpirun")) {
    return fail(Code::not_found, "a cluster needs Open MPI, and there is no mpirun on the PATH");
  }
  const Command is_old{"mpirun", {"bash", "-c", R"([[ $(mpirun --version) == *") "[1-4].* ]])"}};
  WEIR_LET(const std::string objection, failures_among({is_old}));
  // Older ones put rank 0 on this host, wherever it is in the list, and MASTER_ADDR would be wrong.
  if (job.per_rank && objection.empty()) {
    return fail(Code::unsupported, "launch: per-rank needs Open MPI 5, and this mpirun is older");
  }

  std::vector<Command> checks;
  checks.reserve(job.hosts.size());
  for (const Host& host : job.hosts) checks.push_back(host_check(job, site, host));
  WEIR_LET(const std::string failures, failures_among(checks));
  if (failures.empty()) return {};
  return invalid("these hosts of mpirun_ip are unreachable, or lack the recipe: {}", failures);
}

}  // namespace weir::training

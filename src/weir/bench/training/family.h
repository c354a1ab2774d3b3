#pragma once

#include <sys/types.h>

#include <csignal>
#include <filesystem>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "weir/base/clock.h"
#include "weir/base/error.h"
#include "weir/bench/training/command.h"

namespace weir::training {

// The program called `name` in the folders of PATH.
std::optional<std::filesystem::path> find_program(const std::string& name);

// Some commands and every process that they start, even one that leaves its session or is orphaned.
// It adopts orphans and takes this process's signals, so there may be only one at a time.
class Family {
 public:
  struct Ending {
    std::string name;
    std::optional<std::string> failure;  // Such as "exited with status 3".
  };

  Family();
  Family(const Family&) = delete;
  Family& operator=(const Family&) = delete;
  ~Family();  // Stops whatever still runs.

  // Both of its outputs go to the file `log`. It has no input and no terminal.
  Status start(const Command& command, const std::filesystem::path& log);

  // Waits a moment, and returns the commands that have ended since the last call.
  std::vector<Ending> poll();

  // The names of the commands that have not been seen to end.
  [[nodiscard]] std::vector<std::string> running() const;

  // Whether every process has ended within `patience`.
  bool settle(Duration patience);

  // Asks every process to end, kills those that haven't after five seconds, and waits for them.
  void stop();

  // The signal that has asked this process to end since the family was made, or 0.
  [[nodiscard]] static int interruption();

 private:
  [[nodiscard]] std::vector<pid_t> members() const;

  std::map<pid_t, std::string> commands_;
  std::set<pid_t> strangers_;  // Children that this process already had, and must leave alone.
  std::map<int, struct sigaction> former_actions_;
};

}  // namespace weir::training

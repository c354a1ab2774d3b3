#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "weir/bench/training/command.h"
#include "weir/bench/training/job.h"

namespace weir::training {

// What a plan needs to know of the machine and the moment.
struct Site {
  std::filesystem::path folder;  // The run's own, absolute.
  std::string id;                // Tells this run's containers from any other's.
  int free_port = 0;
  bool as_root = false;
  std::string engine;                         // docker or podman, if the job has an image.
  std::vector<std::filesystem::path> mounts;  // What containers must see.
  bool nvidia = false;                        // Whether there are GPUs to hand to containers.
};

struct Plan {
  std::vector<Command> commands;   // All run at once.
  std::optional<Command> cleanup;  // Removes containers that outlive their commands.
};

Plan plan_of(const TrainingJob& job, const Site& site);

// A command that succeeds if Open MPI can start a program on `host`, and the recipe is there.
Command host_check(const TrainingJob& job, const Site& site, const Host& host);

// The commands, as they would be typed into Bash.
std::string as_script(const Plan& plan);

}  // namespace weir::training
